"""Scenes, networks and types packs, as attrs classes."""
