"""What an operator watches: logs, figures, metrics and health."""
