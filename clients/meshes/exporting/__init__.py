"""Writes the meshes as glTF: in standard materials for any engine, or as they are for our own shaders."""
