"""The compiled simulation's state, its tick, and what reads it."""
