"""The embeddable world: build one, submit commands, step it, and read arrays."""

from lanelife.kernel.world.world import World

__all__ = ["World"]
