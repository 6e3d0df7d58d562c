"""Who may connect, and how much they may do."""
