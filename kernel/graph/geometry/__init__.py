"""Polylines, and what lies near what. Nothing here knows of roads."""
