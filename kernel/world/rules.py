"""The version of the simulation's rules."""

RULES_VERSION = 17
"""Releases with the same number give the same hashes for the same setup and commands.

`tests/kernel/world/test_determinism.py` pins hashes to each number, so a change of rules must raise it.
"""
