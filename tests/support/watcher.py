"""Watches a running world as a player would, and notes what goes wrong.

It reads poses, and why agents came and went.
"""

from collections import defaultdict

import numpy as np
import shapely
from scipy.spatial import cKDTree

from lanelife.kernel.agents.state import REMOVED
from lanelife.kernel.views import Show, State
from lanelife.kernel.world.reading import _events

IN_PLAIN_SIGHT, FIRST_PARKED_ID = ("door", "board", "parked"), 2**52
SKIN = 0.15
LONG_STAND = 89.0
PLAYER, PARKING = int(Show.PLAYER), int(State.PARKING)  # NumPy is slow to take an enum


def footprints(poses, lengths, widths):
    ahead = np.c_[np.sin(poses["heading"]), np.cos(poses["heading"])]
    along = ahead * np.maximum(lengths / 2 - SKIN, 0.05)[:, None]
    across = ahead[:, ::-1] * [-1, 1] * np.maximum(widths / 2 - SKIN, 0.05)[:, None]
    centre = np.c_[poses["x"], poses["z"]]
    corners = [
        centre + along + across,
        centre + along - across,
        centre - along - across,
        centre - along + across,
    ]
    return shapely.polygons(np.stack(corners, axis=1))


class Watcher:
    def __init__(self, world, hz=5, excuses=True):
        self.excuses = excuses
        self.world, self.every = world, max(world.tick_rate // hz, 1)
        self.faults = defaultdict(dict)  # kind -> ids -> (seconds, x, z)
        self.car_speeds, self.agent_seconds, self.cars = [], 0.0, set()
        self.before, self.eyes, self.stood = None, None, np.zeros(0)
        types = world.catalog.types
        motion = {each.name: each.motion for each in world.catalog.classes}
        self.lengths, self.widths = np.array([[kind.length, kind.width] for kind in types]).T
        self.motions = np.array([motion[kind.agent_class] for kind in types])
        self.is_grounded, self.walks, self.drives = (
            self.motions != "fly",
            self.motions == "walk",
            self.motions == "drive",
        )

    def run(self, seconds, each=None):
        for _ in range(round(seconds * self.world.tick_rate / self.every)):
            if each:
                each()
            self.world.step(self.every)
            self.look()
        return self

    def counts(self):
        return {kind: len(found) for kind, found in self.faults.items() if found}

    def note(self, kind, *rows):
        place = (round(self.world.tick / self.world.tick_rate, 1), round(rows[0]["x"]), round(rows[0]["z"]))
        self.faults[kind].setdefault(tuple(int(row["id"]) for row in rows), place)

    def look(self):
        poses = self.world.poses()
        poses, eyes = poses.take(np.argsort(poses["id"])), self.world.observers()
        self._overlaps(poses)
        stood = np.zeros(len(poses))
        if self.before is not None:
            if np.array_equal(self.before["id"], poses["id"]):
                self.before, self.eyes, self.stood = poses, eyes, self._motion(self.before, poses, self.stood)
                return
            _, old, new = np.intersect1d(self.before["id"], poses["id"], True, True)
            stood[new] = self._motion(self.before.take(old), poses.take(new), self.stood[old])
            if len(new) < len(poses):
                self._sight("appeared", np.delete(poses, new), Show.ENTERED, eyes)
            if len(old) < len(self.before):
                self._sight("vanished", np.delete(self.before, old), Show.LEAVING, eyes)
        self.before, self.eyes, self.stood = poses, eyes, stood

    def _overlaps(self, poses):
        x, z, heading, kinds = poses["x"], poses["z"], poses["heading"], poses["type"]
        length, width = self.lengths[kinds] * self.is_grounded[kinds], self.widths[kinds]
        tree = cKDTree(np.column_stack([x, z]), balanced_tree=False)
        a, b = tree.query_pairs(length.max(initial=0) + 2, output_type="ndarray").T
        if not len(a):
            return
        # Shapely is slow, so it is spared the pairs that a side of the first keeps apart.
        dx, dz, sin, cos = x[b] - x[a], z[b] - z[a], np.sin(heading[a]), np.cos(heading[a])
        along, across = np.abs(np.cos(turn := heading[b] - heading[a])), np.abs(np.sin(turn))
        near = 2 * np.abs(dx * sin + dz * cos) < length[a] + length[b] * along + width[b] * across
        near &= 2 * np.abs(dx * cos - dz * sin) < width[a] + length[b] * across + width[b] * along
        near &= self.is_grounded[kinds[a]] & self.is_grounded[kinds[b]]
        near &= ~(self.walks[kinds[a]] & self.walks[kinds[b]])
        if not near.any():
            return
        a, b = poses.take(a[near]), poses.take(b[near])
        near = (abs(a["y"] - b["y"]) < 2.5) & ((a["consist"] != b["consist"]) | (a["consist"] == 0))
        near &= (a["show"] ^ b["show"]) & Show.HIDDEN == 0
        if not near.any():
            return
        a, b = a[near], b[near]
        boxes = [footprints(some, self.lengths[some["type"]], self.widths[some["type"]]) for some in (a, b)]
        for index in np.flatnonzero(shapely.intersects(*boxes)):
            self.note("overlap", a[index], b[index])

    def _motion(self, old, new, stood):
        seconds = self.every / self.world.tick_rate
        dx, dz = new["x"] - old["x"], new["z"] - old["z"]
        moved, fastest = np.hypot(dx, dz), np.maximum(abs(old["speed"]), abs(new["speed"]))
        car = self.drives[new["type"]] & (new["show"] & PLAYER == 0)
        stood = np.where(moved < 0.1 * seconds, stood + seconds, 0.0)
        is_backwards = dx * np.sin(new["heading"]) + dz * np.cos(new["heading"]) < -0.1
        is_parking = (old["state"] == PARKING) | (new["state"] == PARKING)
        for kind, rows in (
            ("jump", moved > (fastest * 1.2 + 2) * seconds + 0.3),
            ("reversal", car & is_backwards & ~is_parking),
            ("hard_brake", car & (old["speed"] - new["speed"] > 9 * seconds)),
            ("long_stand", car & (stood >= LONG_STAND)),
        ):
            for row in rows.nonzero()[0]:
                self.note(kind, new[row])
        self.agent_seconds += len(new) * seconds
        self.cars.update(new["id"][car].tolist())
        if car.any():
            self.car_speeds.append(moved[car].mean() / seconds)
        return stood

    def _sight(self, kind, poses, excused, eyes):
        was = self.eyes
        if not np.array_equal(eyes["observer"], was["observer"]):
            eyes = eyes[np.isin(eyes["observer"], was["observer"])]
            was = was[np.isin(was["observer"], eyes["observer"])]
        rings = list(self.world.policy.rings.values())
        for pose in poses[poses["show"] & (excused | Show.PLAYER | Show.HIDDEN) == 0]:
            ring, reach = rings[pose["agent_class"]], self.world.policy.forward_cone_reach
            if (
                _sees(eyes, pose, ring, reach) & _sees(was, pose, ring, reach)
            ).any() and not self._may_be_seen(kind, pose):
                self.note(kind, pose)

    def _may_be_seen(self, kind, pose):
        """Whether it used a door or a vehicle, or parked or pulled out."""
        if not self.excuses:
            return False
        sim = self.world.core.sim
        rows = sim.events[: sim.clock["events"].item()]
        rows = np.sort(rows[(rows["agent"] == pose["id"]) & (rows["kind"] <= REMOVED)], order="tick")
        if not (own := _events(rows, self.world.catalog)):
            return False
        if kind == "vanished":
            return own[-1].reason in IN_PLAIN_SIGHT
        was_parked = own[-2].reason == "parked" if len(own) > 1 else pose["id"] >= FIRST_PARKED_ID
        return was_parked or own[-1].reason in IN_PLAIN_SIGHT


def _sees(eyes, pose, ring, reach):
    dx, dz = pose["x"] - eyes["x"], pose["z"] - eyes["z"]
    distance, ahead = np.hypot(dx, dz), dx * np.sin(eyes["heading"]) + dz * np.cos(eyes["heading"])
    slack = 0.2 * abs(pose["speed"])
    return (distance < ring.near - slack) | (
        (ahead > 0.82 * distance + slack) & (distance < min(reach, 0.6 * ring.far) - slack)
    )
