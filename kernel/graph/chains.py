"""Follows links from item to item."""

from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.graph.nearby import jit


@jit.entry
def follow_chains(heads: Array, following: Array, order: Array, counts: Array) -> None:
    """Lists the items of each chain in turn, and counts them."""
    at = 0
    for chain in range(len(heads)):
        item = heads[chain]
        while item >= 0:
            order[at] = item
            at += 1
            counts[chain] += 1
            item = following[item]
