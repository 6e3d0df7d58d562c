"""Follows links from item to item."""

from lanelife.kernel.graph.arrays import Array
from lanelife.kernel.graph.nearby import jit


@jit.inner
def _root(parent: Array, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@jit.entry
def label_groups(a: Array, b: Array, label: Array) -> None:
    """Turns 0, 1, 2... into labels that each a shares with its b, numbered in order of first item."""
    for link in range(len(a)):
        first, second = _root(label, a[link]), _root(label, b[link])
        label[max(first, second)] = min(first, second)
    count = 0
    for item in range(len(label)):
        is_root = label[item] == item
        label[item] = count if is_root else label[label[item]]
        count += is_root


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
