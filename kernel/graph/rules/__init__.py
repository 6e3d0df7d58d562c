"""Third stage: where agents may go, conflict, stand and stop."""
