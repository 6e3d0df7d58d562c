"""Bundled scenes and server configs."""
