"""Changes a lane graph by building only the ways around an edit, and splicing in the lanes that differ."""
