"""Rings: who is spawned around the observers, and who is removed."""
