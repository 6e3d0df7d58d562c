"""Second stage: lanes along the darts, connectors across the junctions, and paths."""
