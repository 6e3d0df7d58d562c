"""Builds the ground: a chunk's hills, and the plain beyond the map."""

import math

import numpy as np

from lanelife.clients.meshes.primitives import Array, faces, forward, joined, quads, ranks, unit
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext
from lanelife.clients.meshes.scenery.lines import Lanes
from lanelife.clients.meshes.scenery.roads import KERB_WIDTH, Layer
from lanelife.clients.protocol.chunks import CHUNK_SIZE, StripKind

HORIZON = 30_000.0
STEP = 8.0  # m between nodes
BORDER = 2  # more nodes all round, so that neighbours agree on the heights and normals of their edge
SAMPLE_STEP, UNDER_ROAD = 1.5, 0.1  # m between the places on a way that the ground is kept below; by how much


def plain() -> Array:
    """Level ground out to the horizon, in rings: one vast triangle would lose its depth's precision."""
    radii = np.r_[0, np.geomspace(8, HORIZON, 14)]
    return _sheet(forward(np.linspace(0, math.tau, 17)) * radii[:, None, None])


def _sheet(grid: Array) -> Array:
    return faces(_cells(grid), 0, layer=Layer.GROUND)


def _cells(grid: Array) -> Array:
    return quads(grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:])


def hills(context: ChunkContext) -> Array:
    """The chunk's ground, cut down wherever it would bury a way."""
    if not context.hilly:
        return joined([])
    steps = np.arange(-BORDER, CHUNK_SIZE / STEP + BORDER + 1) * STEP
    x, z = np.meshgrid(steps, steps)
    grid = np.stack([x, np.zeros_like(x), z], axis=-1)
    heights = context.ground(grid.reshape(-1, 3))
    corner = context.geometry.corner + grid[0, 0]
    paving = [_paving(each.lanes, corner, steps[-1] - steps[0]) for each in context.around.values()]
    grid[..., 1] = (heights - _cuts(heights, len(steps), np.concatenate(paving))).reshape(x.shape)
    south, east = np.gradient(grid[..., 1], STEP)
    normals = unit(np.stack([-east, np.ones_like(east), -south], axis=-1))
    own = (slice(BORDER, -BORDER),) * 2
    sheet = _sheet(grid[own])
    sheet["normal"][:, :3] = _cells(normals[own])[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3) * 127
    return sheet


def _paving(lanes: Lanes, corner: Array, side: float) -> Array:
    """Points all over the ways in the open that lie in a square, relative to its corner."""
    start, end = (each + lanes.corner - corner for each in (lanes.start, lanes.end))
    reach = lanes.half + KERB_WIDTH
    near = (np.maximum(start, end) > -reach[:, None]) & (np.minimum(start, end) < side + reach[:, None])
    chosen = near[:, 0] & near[:, 2] & lanes.open_air & (lanes.strip["kind"] != StripKind.WATER)
    gaps = np.ceil(lanes.length / SAMPLE_STEP).astype(int)
    segment, rank = ranks((gaps + 1) * chosen)
    middles = start[segment] + (end - start)[segment] * (rank / gaps[segment])[:, None]
    aside = (lanes.right * reach[:, None])[segment]
    points = np.concatenate([middles - aside, middles, middles + aside])
    return points[((points[:, ::2] >= 0) & (points[:, ::2] < side)).all(axis=1)]


def _cuts(heights: Array, columns: int, paving: Array) -> Array:
    """How far to lower each node of a grid, so that its triangles pass under all these points."""
    (column, row), (east, south) = (each.T for each in np.divmod(paving[:, ::2] / STEP, 1))
    first = (row * columns + column).astype(int)
    nodes = np.array([first, first + np.where(south > east, columns, 1), first + columns + 1])
    weights = np.array([1 - np.maximum(east, south), abs(east - south), np.minimum(east, south)])
    excess = (heights[nodes] * weights).sum(axis=0) - paving[:, 1] + UNDER_ROAD
    cuts = np.zeros(len(heights))
    # The least change that does it, which lowers most the node that is nearest.
    np.maximum.at(cuts, nodes.ravel(), (excess * weights / (weights**2).sum(axis=0)).ravel())
    return cuts
