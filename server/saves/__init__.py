"""A world's history in one SQLite file: recording it, resuming it and playing it again."""
