"""Thin wrappers of OpenGL 3.3 core and its context."""
