import numpy as np
import pytest
from attrs import evolve

from lanelife.clients.library import View
from lanelife.kernel.world import World
from lanelife.server.hosting.config import bundled_town
from lanelife.server.streaming import snapshots as snapshots_module
from lanelife.server.streaming.local import replica_of
from lanelife.server.streaming.snapshots import Snapshots
from lanelife.server.worlds import load_setup


@pytest.mark.parametrize(("tick_rate", "share"), [(5, 0.5), (30, 0.2)])
def test_every_agent_of_the_town_stays_within_the_tolerance_though_few_poses_are_worked_out(
    tick_rate, share, monkeypatch
):
    world, view = World(evolve(load_setup(bundled_town()), tick_rate=tick_rate)), View(range=8, map_reach=0)
    replica, snapshots, worked_out, present = replica_of(world, view=view), Snapshots(1, 8192), [], 0
    monkeypatch.setattr(snapshots_module, "BATCH", 128)  # so that several threads share the work
    publish = snapshots_module.publish
    monkeypatch.setattr(
        snapshots_module, "publish", lambda b, poses: (worked_out.append(len(poses)), publish(b, poses))
    )
    snapshots.set_classes(world.policy.rings)
    snapshots.open(0, 0, 0)
    snapshots.set_view(0, view)
    for _ in range(600):
        world.step()
        snapshots.watchers["credit"], snapshots.watchers["acknowledged"] = (
            10**6,
            snapshots.watchers["sequence"],
        )
        snapshots.publish_world(world)
        replica.feed(dict(snapshots.write())[0], 0)
        seen, truth = replica.agents_at(world.tick), world.poses()
        _, ours, theirs = np.intersect1d(seen["id"], truth["id"], return_indices=True)
        assert len(ours) == len(seen) > 0.8 * len(truth) > 100
        assert np.sqrt(sum((seen[axis][ours] - truth[axis][theirs]) ** 2 for axis in "xyz")).max() <= 0.25
        present += len(truth)
    assert sum(worked_out) < share * present
