"""Closures, incidents, signals, priorities and demand, as an overlay on a lane graph that never changes."""
