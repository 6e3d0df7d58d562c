import json

from lanelife.kernel.commands.files import structure_interventions
from support.lab import grid_world, run
from support.pages import blocks


def test_the_examples_run_on_the_district():
    demand, shared = map(json.loads, blocks("interventions", "json"))
    world = grid_world(8, demand=demand, interventions=structure_interventions(shared, "page"))
    assert sorted(entry["rate"] for entry in world.demand()["entries"]) == [0.1] * 15 + [0.3]
    assert len(world.interventions()) == 2 and not world.demand()["unreachable"]
    assert run(world, 200)["trips"] > 50
