"""Finds the agent, lane or junction under a click."""

import numpy as np
from attrs import frozen

from lanelife.clients.meshes.primitives import UP, Array, forward, places, rightward
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.camera import Frustum
from lanelife.clients.protocol.chunks import StripKind
from lanelife.clients.protocol.records import Show

SLACK_POINTS = 5


@frozen
class Selection:
    """What the user has selected: an agent, a lane, or a junction with the lane that was clicked.

    Zero is none.
    """

    agent: int = 0
    lane: int = 0
    junction: int = 0
    at: tuple[float, float, float] = (0.0, 0.0, 0.0)  # on the lane
    heading: float = 0.0  # the lane's, there

    def __bool__(self) -> bool:
        return bool(self.agent or self.lane)


def pick(frustum: Frustum, ray: Array, agents: Array, sizes: Array, map_index: MapIndex) -> Selection:
    return _agent_on(frustum, ray, agents, sizes) or _lane_on(frustum, ray, map_index)


def _agent_on(frustum: Frustum, ray: Array, agents: Array, sizes: Array) -> Selection:
    """The first agent whose box the ray passes through."""
    agents = agents[agents["show"] & Show.HIDDEN == 0]
    size, ahead = sizes[agents["type"]], forward(agents["heading"].astype(float))
    offset = places(agents) + UP * size[:, 2:] / 2 - frustum.eye
    axes = np.stack([ahead, rightward(ahead), np.broadcast_to(UP, ahead.shape)], axis=1)
    half = size / 2 + np.linalg.norm(offset, axis=1, keepdims=True) * frustum.point * SLACK_POINTS
    middle, step = np.einsum("nij,nj->ni", axes, offset), axes @ ray
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = np.sort([(middle - half) / step, (middle + half) / step], axis=0)
    enters, leaves = crossings[0].max(axis=1), crossings[1].min(axis=1)
    hit = np.flatnonzero((enters <= leaves) & (enters > 0))
    return Selection(agent=int(agents["id"][hit[np.argmin(enters[hit])]])) if len(hit) else Selection()


def _lane_on(frustum: Frustum, ray: Array, map_index: MapIndex) -> Selection:
    best, least = Selection(), (np.inf, np.inf)
    for lanes in (
        geometry.lanes for geometry in map_index.where(frustum.sees_boxes(map_index.boxes)) if ray[1]
    ):
        segment = np.flatnonzero(lanes.of_kind(StripKind.ROAD) | lanes.of_kind(StripKind.RAIL))
        eye, foot = frustum.eye - lanes.corner, (lanes.start + lanes.end)[segment] / 2
        for _ in range(3):  # on a slope, the height depends on where the ray lands
            depth = (foot[:, 1] - eye[1]) / ray[1]
            landing = eye + depth[:, None] * ray
            foot = lanes.nearest(segment, landing)
        miss = np.linalg.norm(foot - landing, axis=1) - lanes.half[segment]
        for hit in np.flatnonzero((depth > 0) & (miss < depth * frustum.point * SLACK_POINTS)):
            rank = (-round(foot[hit, 1]), miss[hit])  # a bridge before the road under it
            if rank < least:
                strip, (x, y, z) = lanes.strip[segment[hit]], (foot[hit] + lanes.corner).tolist()
                heading = float(np.arctan2(*lanes.ahead[segment[hit], ::2]))
                best = Selection(0, int(strip["key"]), int(strip["junction"]), (x, y, z), heading)
                least = rank
    return best
