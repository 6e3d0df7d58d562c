"""Some of a world's agents by column, cheaply enough to read many times a second."""
