"""A binary heap in two arrays, for searches. It keeps an item's outdated entries."""

from lanelife.kernel.arrays import Array
from lanelife.kernel.jit import Compiler


@Compiler.inner
def rise(keys: Array, items: Array, hole: int, key: float, item: int) -> None:
    """Adds an item to a heap that has `hole` of them."""
    while hole and keys[(hole - 1) >> 1] > key:
        parent = (hole - 1) >> 1
        keys[hole], items[hole], hole = keys[parent], items[parent], parent
    keys[hole], items[hole] = key, item


@Compiler.inner
def drop_top(keys: Array, items: Array, last: int) -> None:
    """Takes the least item off a heap, which then has `last` of them."""
    hole, child = 0, 1
    while child < last:
        child += child + 1 < last and keys[child + 1] < keys[child]
        keys[hole], items[hole] = keys[child], items[child]
        hole, child = child, 2 * child + 1
    rise(keys, items, hole, keys[last], items[last])
