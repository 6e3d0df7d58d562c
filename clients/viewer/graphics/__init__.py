"""OpenGL 3.3 core: the context, thin wrappers, the shaders and the passes of a frame."""
