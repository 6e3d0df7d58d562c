"""The simulation: a pure function of state and commands."""
