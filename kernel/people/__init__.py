"""Gives walkers somewhere to go: doors, shops, squares, stops and the vehicles that call there."""
