"""Where cars park, and which cars stand there. None of them has a slot, and only the moved ones are state."""
