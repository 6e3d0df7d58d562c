"""Watches a running world as a player would, and notes what goes wrong. It reads poses alone."""

from collections import defaultdict

import numpy as np
import shapely
from scipy.spatial import cKDTree

from lanelife.kernel.views import Show

SKIN = 0.15
LONG_STAND = 89.0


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
    def __init__(self, world, hz=5):
        self.world, self.every = world, max(world.tick_rate // hz, 1)
        self.faults = defaultdict(dict)  # kind -> ids -> (seconds, x, z)
        self.car_speeds, self.agent_seconds, self.cars = [], 0.0, set()
        self.before, self.eyes, self.stood = None, None, np.zeros(0)
        types = world.catalog.types
        motion = {each.name: each.motion for each in world.catalog.classes}
        self.lengths, self.widths = np.array([[kind.length, kind.width] for kind in types]).T
        self.motions = np.array([motion[kind.agent_class] for kind in types])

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
        poses, eyes = poses[np.argsort(poses["id"])], self.world.observers()
        self._overlaps(poses[self.motions[poses["type"]] != "fly"])
        stood = np.zeros(len(poses))
        if self.before is not None:
            _, old, new = np.intersect1d(self.before["id"], poses["id"], True, True)
            stood[new] = self._motion(self.before[old], poses[new], self.stood[old])
            self._sight("appeared", np.delete(poses, new), Show.ENTERED, eyes)
            self._sight("vanished", np.delete(self.before, old), Show.LEAVING, eyes)
        self.before, self.eyes, self.stood = poses, eyes, stood

    def _overlaps(self, poses):
        centre, length = np.c_[poses["x"], poses["z"]], self.lengths[poses["type"]]
        a, b = cKDTree(centre).query_pairs(length.max(initial=0) + 2, output_type="ndarray").T
        walks = self.motions[poses["type"]] == "walk"
        near = np.hypot(*(centre[a] - centre[b]).T) < (length[a] + length[b]) / 2 + 2
        near &= (abs(poses["y"][a] - poses["y"][b]) < 2.5) & ~(walks[a] & walks[b])
        near &= (poses["consist"][a] != poses["consist"][b]) | (poses["consist"][a] == 0)
        near &= (poses["show"][a] ^ poses["show"][b]) & Show.HIDDEN == 0
        a, b = poses[a[near]], poses[b[near]]
        boxes = [footprints(some, self.lengths[some["type"]], self.widths[some["type"]]) for some in (a, b)]
        for index in np.flatnonzero(shapely.intersects(*boxes)):
            self.note("overlap", a[index], b[index])

    def _motion(self, old, new, stood):
        seconds = self.every / self.world.tick_rate
        dx, dz = new["x"] - old["x"], new["z"] - old["z"]
        moved, fastest = np.hypot(dx, dz), np.maximum(abs(old["speed"]), abs(new["speed"]))
        car = (self.motions[new["type"]] == "drive") & (new["show"] & Show.PLAYER == 0)
        stood = np.where(moved < 0.1 * seconds, stood + seconds, 0.0)
        for kind, rows in (
            ("jump", moved > (fastest * 1.2 + 2) * seconds + 0.3),
            ("reversal", car & (dx * np.sin(new["heading"]) + dz * np.cos(new["heading"]) < -0.1)),
            ("hard_brake", car & (old["speed"] - new["speed"] > 9 * seconds)),
            ("long_stand", car & (stood >= LONG_STAND)),
        ):
            for row in new[rows]:
                self.note(kind, row)
        self.agent_seconds += len(new) * seconds
        self.cars.update(new["id"][car].tolist())
        if car.any():
            self.car_speeds.append(moved[car].mean() / seconds)
        return stood

    def _sight(self, kind, poses, excused, eyes):
        eyes = eyes[np.isin(eyes["observer"], self.eyes["observer"])]
        was = self.eyes[np.isin(self.eyes["observer"], eyes["observer"])]
        rings = list(self.world.policy.rings.values())
        for pose in poses[poses["show"] & (excused | Show.PLAYER | Show.HIDDEN) == 0]:
            ring, reach = rings[pose["agent_class"]], self.world.policy.forward_cone_reach
            if (_sees(eyes, pose, ring, reach) & _sees(was, pose, ring, reach)).any():
                self.note(kind, pose)


def _sees(eyes, pose, ring, reach):
    dx, dz = pose["x"] - eyes["x"], pose["z"] - eyes["z"]
    distance, ahead = np.hypot(dx, dz), dx * np.sin(eyes["heading"]) + dz * np.cos(eyes["heading"])
    slack = 0.2 * abs(pose["speed"])
    return (distance < ring.near - slack) | (
        (ahead > 0.82 * distance + slack) & (distance < min(reach, 0.6 * ring.far) - slack)
    )
