"""Routed demand: cars that are offered at entries, each bound for a destination, and what becomes of them.

`trips` and `arrivals` are compiled. The other modules fill their tables and read them.
"""
