from itertools import combinations

import numpy as np

from lanelife.kernel.views import POSE
from support.watcher import Watcher, footprints
from support.worlds import empty_world, road


def test_the_watcher_finds_every_overlap_that_comparing_all_pairs_does():
    watcher, rng = Watcher(empty_world([road((0, 0), (99, 0))])), np.random.default_rng(0)
    poses = np.zeros(120, POSE)
    poses["id"], poses["type"] = range(120), rng.choice(np.flatnonzero(watcher.drives), 120)
    poses["x"], poses["z"], poses["heading"] = rng.uniform(0, 60, (3, 120))
    boxes = footprints(poses, watcher.lengths[poses["type"]], watcher.widths[poses["type"]])
    watcher._overlaps(poses)
    expected = {pair for pair in combinations(range(120), 2) if boxes[pair[0]].intersects(boxes[pair[1]])}
    assert set(watcher.faults["overlap"]) == expected and len(expected) > 50
