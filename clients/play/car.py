"""Simulates the body that the player drives. It moves here, at once, and the server is told where it is."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import define, frozen

from lanelife.clients.meshes.primitives import Array, forward, places
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.handling import Handling
from lanelife.clients.play.obstacles import SAME_LEVEL, outline, overlaps, wall_normal, walled
from lanelife.clients.protocol.records import Show

COAST, TOP_REVERSE = 1.2, 7.0  # m/s², m/s
STEER_SECONDS, SETTLE_SECONDS = 0.14, 0.08
STEEPEST = 0.6
LONGEST_STEP = 1 / 50  # s; a slow frame is cut up, so that nothing is passed through
# Shares of the type's grip and brake. The tyres hold a little more than steering asks, until they are locked.
TYRE_GRIP, SKID_GRIP, SKID_STEERING, SKID_BRAKE = 1.4, 0.55, 2.2, 0.5
SCRAPE = 0.2  # m/s lost along an obstacle, for each m/s lost into it
GLANCING, SWING_RATE, CRAWL = math.radians(55), 3.0, 0.02  # a hit at less than this turns it; rad/s; m/s
CLEARANCE = 0.02  # m that it comes away from a wall


@frozen
class Pedals:
    """What the driver asks for. Throttle and steering run from -1 to 1, forward and left."""

    throttle: float = 0.0
    steer: float = 0.0
    handbrake: bool = False


@define
class Car:
    """The player's vehicle, or walker, which slides along other agents and walls."""

    pos: Array
    heading: float
    size: Array  # length, width, height
    handling: Handling
    speed: float = 0.0  # along the heading
    drift: float = 0.0  # m/s to the left
    swing: float = 0.0  # radians that a glancing hit has yet to turn it by
    curvature: float = 0.0
    pitch: float = 0.0
    odometer: float = 0.0
    braking: bool = False

    @property
    def velocity(self) -> Array:
        return forward(self.heading) * self.speed + forward(self.heading + math.pi / 2) * self.drift

    def drive(self, pedals: Pedals, seconds: float, others: Array, sizes: Array, map_index: MapIndex) -> None:
        """Advances by one frame. `others` are rows of AGENT, and `sizes` has a row for each type."""
        reach = (self.size[:2].sum() + sizes[others["type"], :2].sum(axis=1)) / 2
        offsets = places(others) - self.pos
        near = np.hypot(*offsets[:, ::2].T) < reach + self.handling.top_speed * seconds
        others = others[near & (abs(offsets[:, 1]) < SAME_LEVEL)]
        is_rammed = (
            bool(others["speed"].any())
            and overlaps(self.pos, self.heading, self.size, others, sizes[others["type"]])[0].max() > 0
        )
        steps = max(1, math.ceil(seconds / LONGEST_STEP))
        for _ in range(steps):
            self._control(pedals, seconds / steps)
            if (self.speed or self.drift or self.swing or is_rammed) and seconds:
                self._advance(seconds / steps, others, sizes[others["type"]], map_index)

    def stop_at(self, pos: Sequence[float] | Array, heading: float) -> None:
        self.pos, self.heading = np.array(pos, float), heading
        self.speed = self.drift = self.swing = self.curvature = self.pitch = 0.0

    def overwrite(self, agents: Array, row: int) -> None:
        """Writes this pose over the server's copy in `agents`, which is a round trip old."""
        agent = agents[row]
        agent["x"], agent["y"], agent["z"] = self.pos
        for name in ("heading", "pitch", "speed", "curvature", "odometer"):
            agent[name] = getattr(self, name)
        agent["show"] = Show.PLAYER | (Show.BRAKING if self.braking else 0)

    def _control(self, pedals: Pedals, seconds: float) -> None:
        kind, throttle, skids = self.handling, pedals.throttle, pedals.handbrake
        self.braking = skids or throttle * self.speed < 0
        if throttle and not self.braking:
            top = kind.top_speed if throttle > 0 else min(TOP_REVERSE, kind.top_speed)
            self.speed += throttle * kind.accel * (1 - (self.speed / top) ** 2) * seconds
        else:
            foot = abs(throttle) * (throttle * self.speed < 0)
            self.speed = _slowed(self.speed, max(COAST, kind.brake * max(foot, SKID_BRAKE * skids)) * seconds)
        self.speed = min(max(self.speed, -kind.top_speed), kind.top_speed)
        if not self.swing:  # or else the tyres would steer it back into what it hit
            self.drift = _slowed(self.drift, kind.grip * (SKID_GRIP if skids else TYRE_GRIP) * seconds)
        wanted = pedals.steer / max(
            kind.turn_radius, self.speed**2 / kind.grip / (SKID_STEERING if skids else 1)
        )
        self.curvature += (wanted - self.curvature) * -math.expm1(-seconds / STEER_SECONDS)

    def _advance(self, seconds: float, others: Array, sizes: Array, map_index: MapIndex) -> None:
        swing, self.swing = self.swing, _slowed(self.swing, SWING_RATE * seconds)
        velocity = self.velocity
        heading = self.heading + self.curvature * self.speed * seconds + swing - self.swing
        pos, course = self.pos + velocity * seconds, velocity
        if len(others):
            pos, velocity = self._past_agents(pos, heading, velocity, others, sizes, seconds)
        pos, heading, velocity = self._past_walls(pos, heading, velocity, map_index)
        distance = float((pos - self.pos) @ forward(heading))
        if velocity is not course:
            self.swing = _swing(heading, velocity)
        height = map_index.way_height(pos)
        height = float(map_index.ground(pos[None])[0]) if height is None else height
        if distance:
            slope = min(max((height - pos[1]) / distance, -STEEPEST), STEEPEST)
            self.pitch += (math.atan(slope) - self.pitch) * -math.expm1(-seconds / SETTLE_SECONDS)
        pos[1], self.pos, self.heading, self.odometer = height, pos, heading, self.odometer + distance
        self.speed, self.drift = (float(velocity @ forward(heading + turn)) for turn in (0, math.pi / 2))

    def _past_agents(
        self, pos: Array, heading: float, velocity: Array, others: Array, sizes: Array, seconds: float
    ) -> tuple[Array, Array]:
        """Takes back as much of a step as went into other agents.

        What touched already may be left, but one that drives into it pushes it along.
        """
        depths, normals = overlaps(self.pos, self.heading, self.size, others, sizes)
        coming = np.einsum("ij,ij->i", forward(others["heading"].astype(float)), normals) * others["speed"]
        allowed = np.maximum(depths - np.maximum(coming, 0) * seconds, 0)
        for _ in range(3):  # one for each side of a corner, and one to see that it is out
            depths, normals = overlaps(pos, heading, self.size, others, sizes)
            if (excess := (depths - allowed)[worst := (depths - allowed).argmax()]) < 1e-6:
                return pos, velocity
            normal, theirs = normals[worst], forward(float(others["heading"][worst])) * others["speed"][worst]
            pos = pos + normal * excess
            velocity = _scraped(velocity, normal, min(float(theirs @ normal), 0.0))
        return self.pos.copy(), velocity * 0

    def _past_walls(
        self, pos: Array, heading: float, velocity: Array, map_index: MapIndex
    ) -> tuple[Array, float, Array]:
        """Turns a step into a wall into one along it."""
        if not len(hits := self._new_hits(pos, heading, map_index)):
            return pos, heading, velocity
        normal, step = wall_normal(map_index, hits[0]), pos - self.pos
        along = self.pos + step - normal * (min(step @ normal, 0) - CLEARANCE)
        for facing in (heading, self.heading):
            if not len(self._new_hits(along, facing, map_index)):
                return along, facing, _scraped(velocity, normal, 0.0)
        return self.pos.copy(), self.heading, velocity * 0

    def _new_hits(self, pos: Array, heading: float, map_index: MapIndex) -> Array:
        """The points of its outline that a move would put in a wall. One that is in already may leave."""
        points = outline(pos, heading, self.size, self.pitch)
        if (hit := walled(map_index, points)).any():
            hit &= ~walled(map_index, outline(self.pos, self.heading, self.size, self.pitch))
        return points[hit]


def _swing(heading: float, velocity: Array) -> float:
    """The turn that lines a car up with its course after a glancing hit."""
    x, _, z = velocity
    askew = math.remainder(math.atan2(x, z) - heading, math.pi)
    return askew if abs(askew) < GLANCING and math.hypot(x, z) > CRAWL else 0.0


def _slowed(speed: float, by: float) -> float:
    return math.copysign(max(abs(speed) - by, 0.0), speed)


def _scraped(velocity: Array, normal: Array, theirs: float) -> Array:
    """A velocity after meeting a surface that faces along `normal`, and moves that way at `theirs`."""
    outward = float(velocity @ normal)
    if (lost := theirs - outward) <= 0:
        return velocity
    along = velocity - normal * outward
    speed = float(np.linalg.norm(along))
    return normal * theirs + (along * _slowed(speed, SCRAPE * lost) / speed if speed else along)
