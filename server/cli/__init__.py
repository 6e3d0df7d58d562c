"""The `lanelife` program: one module per command."""
