"""Finding mods, putting them in order, and merging their data into a catalog."""
