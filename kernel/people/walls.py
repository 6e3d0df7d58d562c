"""Cuts a network's buildings and squares into pieces of wall, and puts the doors in them."""

from collections.abc import Sequence

import numpy as np

from lanelife.kernel.agents import people_records as p
from lanelife.kernel.arrays import Array, expand, group_any, group_argmin, starts
from lanelife.kernel.documents.network import Door, Network
from lanelife.kernel.graph.geometry.lines import Lines
from lanelife.kernel.graph.geometry.projections import project_points
from lanelife.kernel.graph.index import cell_codes
from lanelife.kernel.graph.vectors import as_xyz

DOOR_REACH = 2.0  # from a network's door to its wall
NARROWEST_FRONT, LOWEST_HOUSE = 3.0, 3.0  # a narrower wall, and a shed or garage, gets no door unasked
CORNER_ROOM = 0.6
LONGEST_EDGE = 2000.0  # a longer one is no building's, and would fill memory with pieces


def walls_of(network: Network) -> Array:
    """Rows of WALL for a network's buildings and squares."""
    return _owned_walls(network)[0]


def doors_of(network: Network) -> tuple[Array, Array]:
    """The x and z of every door that walkers may use, and each one's building, in rising order."""
    walls, owner = _owned_walls(network)
    has_door = (walls["kind"] != p.BLANK) & (walls["kind"] != p.SQUARE)
    return _points(walls, walls["door"])[has_door, ::2], owner[has_door]


def _owned_walls(network: Network) -> tuple[Array, Array]:
    buildings, squares = network.buildings, [area for area in network.areas if area.kind == "square"]
    walls, owner = _pieces([each.outline for each in buildings] + [each.outline for each in squares])
    spans = [(each.base, each.height) for each in buildings] + [(0.0, 0.0)] * len(squares)
    base, height = np.array(spans).reshape(-1, 2)[owner].T
    walls["low"], walls["high"], walls["door"] = base, base + height, 0.5
    walls["kind"][owner >= len(buildings)] = p.SQUARE
    length = np.sqrt(walls["dx"] * walls["dx"] + walls["dz"] * walls["dz"])
    _add_doors(walls, length, network.doors)
    has_entrance = group_any(owner, walls["kind"] == p.ENTRANCE, len(spans))[owner]
    is_front = (walls["kind"] == p.BLANK) & (length >= NARROWEST_FRONT) & (height > LOWEST_HOUSE)
    walls["kind"][is_front & ~has_entrance] = p.INFERRED_DOOR
    return walls, owner


def in_cells(walls: Array) -> tuple[Array, Array]:
    """Walls in order of the cells of their middles, and those cells."""
    cells = cell_codes(_points(walls, 0.5))
    order = np.argsort(cells, kind="stable")
    return walls.take(order), cells[order]


def _points(walls: Array, share: float | Array) -> Array:
    x, z = walls["x"] + walls["dx"] * share, walls["z"] + walls["dz"] * share
    return np.column_stack([x, np.zeros(len(walls)), z])


def _pieces(outlines: Sequence[Array]) -> tuple[Array, Array]:
    """The pieces of some outlines, each with the outside on its right, and the outline of each."""
    counts = np.array([len(each) for each in outlines], np.int64)
    start = np.concatenate([np.zeros((0, 2)), *(each[:, :: each.shape[1] - 1] for each in outlines)])
    (owner, place), first = expand(counts), starts(counts)
    step = start[first[owner] + (place + 1) % counts[owner]] - start
    local = start - start[first[owner]]
    area = np.bincount(owner, local[:, 0] * step[:, 1] - local[:, 1] * step[:, 0], len(counts))
    is_backwards = (area > 0)[owner, None]
    start, step = start + step * is_backwards, np.where(is_backwards, -step, step)
    length = np.sqrt(step[:, 0] * step[:, 0] + step[:, 1] * step[:, 1])
    pieces = np.ceil(length / p.LONGEST_WALL).astype(np.int64) * (length < LONGEST_EDGE)
    edge, place = expand(pieces)
    walls, step = np.zeros(len(edge), p.WALL), step[edge] / pieces[edge, None]
    walls["x"], walls["z"] = (start[edge] + step * place[:, None]).T
    walls["dx"], walls["dz"] = step.T
    return walls, owner[edge]


def _add_doors(walls: Array, length: Array, doors: Sequence[Door]) -> None:
    """Gives each door to its nearest piece. A piece has one: a shop's before any other."""
    among = np.flatnonzero((walls["kind"] != p.SQUARE) & (length > 2 * CORNER_ROOM))
    if not (doors and len(among)):
        return
    ends = np.stack([_points(walls, 0.0), _points(walls, 1.0)], axis=1).reshape(-1, 3)
    lines = Lines(ends, np.zeros(len(ends)), np.arange(0, len(ends) + 1, 2))
    near = project_points(lines, as_xyz([door.at for door in doors]), DOOR_REACH, among)
    found = group_argmin(near.point, near.distance)
    is_shop = np.array([door.kind == "shop" for door in doors])[near.point[found]]
    chosen = group_argmin(near.line[found], 1 - is_shop.astype(np.int64))
    wall, room = near.line[found[chosen]], CORNER_ROOM / length[near.line[found[chosen]]]
    walls["kind"][wall] = np.where(is_shop[chosen], p.SHOP, p.ENTRANCE)
    walls["door"][wall] = near.share[found[chosen]].clip(room, 1 - room)
