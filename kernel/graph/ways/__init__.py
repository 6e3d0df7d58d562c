"""First stage: from a network's ways to darts and junctions."""
