"""The lane graph: a pure function of a network. Its arithmetic is exact on every processor."""
