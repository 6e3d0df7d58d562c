"""A scenario for every part of the city. Its hash is pinned, so it must not change."""

from lanelife.kernel import commands
from lanelife.kernel.world import World
from support.worlds import do, grid, light, rail, road, setup_of

PLACES = [(x, z) for x in (-110, -70, -35, 20, 55, 95) for z in (-45, 14, 85)]
STOPS = [[-60, 134], [60, 134]]


def _box(x, z, width=24, depth=30):
    return [[x, z], [x + width, z], [x + width, z + depth], [x, z + depth]]


def city_setup():
    ways = [
        *grid(3, 130),
        road((-500, 130), (-130, 130), subclass="primary"),
        road((130, 130), (500, 130), subclass="primary"),
        road((130, -130), (330, -130), oneway=True, parkingLeft="diagonal"),
        rail((-600, -141), (600, -141), subclass="tram"),
    ]
    policy = {
        "city": True,
        "parked": {"turnover": 60},
        "people": {"strollSeconds": 15},
        "transit": {"headwaySeconds": 30},
        "freight": {"share": 8},
        "timeOfDay": {"daySeconds": 400},
    }
    return setup_of(
        ways,
        classes=("car", "pedestrian", "train"),
        watch=(10, 60),
        rate=10,
        seed="city",
        policy=policy,
        sidewalks=True,
        signals=[light(0, 0)],
        buildings=[{"outline": _box(x, z), "height": 12} for x, z in PLACES],
        doors=[{"at": [30, 14], "kind": "shop"}, {"at": [-60, 14], "kind": "entrance"}],
        areas=[
            {"kind": "parking", "outline": _box(20, -115, 80, 40)},
            {"kind": "square", "outline": _box(-110, -122, 90, 40)},
        ],
        lines=[
            {"id": "7", "kind": "bus", "ref": "7", "points": [[-500, 130], [500, 130]], "stops": STOPS},
            {
                "id": "T",
                "kind": "tram",
                "ref": "T",
                "points": [[-600, -141], [600, -141]],
                "stops": [[60, -141]],
            },
        ],
    )


def play_city():
    world = World(city_setup())
    world.step(600)
    do(world, commands.RemoveAgent(int(world.parked()["id"].min())))
    world.add_road([[-130, 0], [-300, 0]])
    world.step(2400)
    return world
