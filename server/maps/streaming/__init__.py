"""Keeps only the part of a map that is near the observers in a world."""
