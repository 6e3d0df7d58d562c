"""A load's players' poses, worked out some seconds at a time and packed as a report has them."""

import random
import struct

import numpy as np

from lanelife.clients.bots.roads import JOINED, Roads
from lanelife.clients.library.client import REPORT_SECONDS
from lanelife.clients.protocol.messages import Position

SPEED = 10.0
STEP = SPEED * REPORT_SECONDS
PLANNED_METRES, MOST_STRIPS = 60.0, 8
WAITING_STEPS = 4  # before it looks for a road again
POSE = struct.Struct("<9d")  # the camera's x, y, z and heading; then the body's, and its speed


class Course:
    """A seeded random drive along the roads. It stands still while it knows of no road ahead."""

    __slots__ = ("_at", "_chooser", "_end", "_first_step", "_poses", "_roads")

    def __init__(self, roads: Roads, start: Position, seed: int) -> None:
        self._roads, self._chooser = roads, random.Random(seed)
        self._end, self._first_step = np.array([start], float), STEP  # where the next poses are measured from
        self._poses, self._at = POSE.pack(*start, 0, *start, 0, 0), 0

    @property
    def pose(self) -> tuple[Position, float, float]:
        """The present place, heading and speed."""
        x, y, z, heading, speed = POSE.unpack_from(self._poses, self._at)[4:]
        return (x, y, z), heading, speed

    def advance(self) -> bytes:
        """Moves on by one report, and returns its `POSE`."""
        self._at = at = self._at + POSE.size
        if at == len(self._poses):
            self._at -= POSE.size
            self._poses, self._at, at = self._planned(), 0, 0
        return self._poses[at : at + POSE.size]

    def _planned(self) -> bytes:
        parts = [self._end]
        while len(parts) <= MOST_STRIPS and np.abs(parts[-1][-1] - self._end).max() < PLANNED_METRES:
            if (strip := self._roads.points_from(tuple(parts[-1][-1].tolist()), self._chooser)) is None:
                break
            parts.append(strip)
        points = np.concatenate(parts)
        steps = np.diff(points, axis=0)
        lengths = np.hypot(steps[:, 0], steps[:, 2])
        ends = lengths.cumsum()
        along = np.arange(self._first_step, ends[-1] if len(ends) else 0, STEP)
        if not len(along):
            pos, heading, _ = self.pose
            return POSE.pack(*pos, heading, *pos, heading, 0) * WAITING_STEPS
        piece, poses = ends.searchsorted(along), np.empty((len(along), 9))
        poses[:, :3] = points[piece + 1] - steps[piece] * ((ends[piece] - along) / lengths[piece])[:, None]
        # A joint between two strips is too short to have a heading.
        facing = np.maximum.accumulate(np.where(lengths > JOINED / 2, np.arange(len(steps)), 0))[piece]
        poses[:, 3] = np.arctan2(steps[facing, 0], steps[facing, 2])
        poses[:, 4:8], poses[:, 8] = poses[:, :4], SPEED
        self._end, self._first_step = points[-1:], max(along[-1] + STEP - ends[-1], STEP / 100)
        return poses.tobytes()
