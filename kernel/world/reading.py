"""Answers a world's queries about agents, lanes, counts and events. Nothing here changes it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanelife.kernel.agents import state
from lanelife.kernel.arrays import Array
from lanelife.kernel.catalog import PARKED_CLASS, PROP_ROLE, TRAILER_ROLE, Catalog
from lanelife.kernel.commands import PlaceProp, Position, SetBody, SpawnAgent
from lanelife.kernel.demand.metrics import has_demand
from lanelife.kernel.documents.values import MAX_COORDINATE, MAX_INTEGER
from lanelife.kernel.engine import queries
from lanelife.kernel.engine.bodies import direction
from lanelife.kernel.engine.poses import STANDING, write_details, write_poses, write_poses_of
from lanelife.kernel.errors import CommandError, InputError, expected, unknown
from lanelife.kernel.graph import records as r
from lanelife.kernel.policy import MAX_RADIUS
from lanelife.kernel.setup import HEADING_DIGITS
from lanelife.kernel.views import AGENT_VIEW, HOLDS, POSE, Event, Footing, Player, Show, State
from lanelife.kernel.world.core import Core
from lanelife.kernel.world.parked import parked_pose
from lanelife.kernel.world.transit_tables import lines_of

Disc = tuple[float, float, float]  # x, z and radius

APPROACH_REACH = 500.0  # m from a junction within which cars count as coming to it
LANE_TRAFFIC = np.dtype([("key", "u8"), ("cars", "i4"), ("speed", "f4"), ("queue", "i4")])
_AS_POSE = np.dtype({"names": ["pose"], "formats": [f"V{POSE.itemsize}"], "itemsize": AGENT_VIEW.itemsize})
_EVENT_KINDS: dict[int, Any] = {
    **dict(enumerate(("spawn", "remove"))),
    **dict(enumerate(("arrived", "no_route", "boarded", "alighted"), state.ARRIVED)),
}
_PLACE = ("id", "x", "y", "z", "heading", "speed", "lane", "s", "length", "width")
_HISTORY = ("seed", "since", "hops", "hidden", "spawned_tick", "consist", "kept", "riding")
_CONTROLS = (None, "light", "stop", "yield")


def heading_of(dx: float, dz: float) -> float:
    return round(math.atan2(dx, dz), HEADING_DIGITS)


def check_place(x: float, z: float, radius: float = 0.0) -> Disc:
    if not (abs(x) <= MAX_COORDINATE and abs(z) <= MAX_COORDINATE and 0 <= radius <= MAX_RADIUS):
        raise InputError(f"expected a place within {MAX_COORDINATE:g} m and a radius up to {MAX_RADIUS:g} m")
    return float(x), float(z), float(radius)


def slot_of(core: Core, agent: int) -> int:
    """The slot of an agent id, or NONE if it is not in the world."""
    if not isinstance(agent, int | float | np.number):
        raise expected("an agent's id", agent)
    return int(core.slots_of(np.array([agent if 0 < agent <= MAX_INTEGER else 0], np.int64))[0])


def checked_type(catalog: Catalog, command: SpawnAgent | PlaceProp | SetBody) -> int:
    """The index of a command's type, which must be one that the command can use."""
    names = [each.name for each in catalog.types]
    if not isinstance(command.type, str) or command.type not in names:
        raise CommandError(unknown("type", command.type, names))
    kind = catalog.types[index := names.index(command.type)]
    if isinstance(command, SpawnAgent) and kind.role == PROP_ROLE:
        raise CommandError(f"{kind.name} is a prop, which is placed and not spawned")
    if isinstance(command, SpawnAgent | SetBody) and kind.role == TRAILER_ROLE:
        raise CommandError(f"{kind.name} is a trailer, which comes with the type that tows it")
    if isinstance(command, PlaceProp) and any(
        each.name == kind.agent_class and each.motion == "fly" for each in catalog.classes
    ):
        raise CommandError(f"{kind.name} flies, and a prop must be of a ground type")
    return index


def is_traffic(rows: Array) -> Array:
    """Which poses are not of a player's body, a prop, or an agent that is lent or left standing."""
    return (rows["show"] & int(Show.PLAYER) == 0) & (rows["footing"] == 0)


def poses(
    core: Core, wanted: Sequence[bool] | None = None, around: Disc | None = None, slots: range | None = None
) -> Array:
    types = np.ones(len(core.catalog.types), bool) if wanted is None else np.array(wanted, bool)
    slots = slots or range(core.sim.clock["slots"][0])
    out = np.empty(len(slots), POSE)
    return out[: write_poses(core.sim, slots.start, types, *(around or (0.0, 0.0, np.inf)), out)]


def agents(
    core: Core, wanted: Sequence[bool] | None = None, around: Disc | None = None, slots: range | None = None
) -> Array:
    return _with_details(core, poses(core, wanted, around, slots))


def agents_in(core: Core, slots: Array) -> Array:
    write_poses_of(core.sim, slots, found := np.empty(len(slots), POSE))
    return _with_details(core, found)


def _with_details(core: Core, found: Array) -> Array:
    rows = np.empty(len(found), AGENT_VIEW)
    rows.view(_AS_POSE)["pose"] = found.view(_AS_POSE["pose"])
    write_details(core.sim, rows)
    return rows


def touching(core: Core, centre: Position, heading: float, length: float, width: float) -> Array:
    """The poses of all whose footprint meets a box."""
    if len(centre) != len("xyz") or not (length >= 0 and width >= 0 and math.isfinite(heading)):
        raise InputError("expected a centre [x, y, z], a heading, and a length and width of zero or more")
    biggest = core.sim.types["length"].max() + core.sim.types["width"].max()
    x, z, size = check_place(centre[0], centre[2], (length + width) / 2)
    near = poses(core, around=(x, z, size + biggest / 2))
    hit = np.zeros(len(near), bool)
    box = (x, float(centre[1]), z, *direction(float(heading)), float(length), float(width))
    queries.touches(core.sim, near["slot"].copy(), *box, hit)
    return near[hit]


def describe_agent(core: Core, row: Any) -> dict[str, Any]:
    kind = core.catalog.types[row["type"]]
    return {name: row[name].item() for name in (*_PLACE, *_HISTORY)} | {
        "kind": "agent",
        "class": kind.agent_class,
        "type": kind.name,
        "color": f"#{row['color']:06x}",
        "state": State(row["state"]).name.lower(),
        "footing": Footing(row["footing"]).name.lower(),
        "line": None if row["line"] == r.NONE else lines_of(core.road_network)[row["line"]].id,
        "waits_for": HOLDS[row["hold"]] or None,
    }


def describe_parked(core: Core, car: int) -> dict[str, Any] | None:
    """The fields of a car that stands in a bay, or None if none with that id does."""
    if not len(pose := parked_pose(core, car)):
        return None
    rows, kind = np.zeros(1, AGENT_VIEW), core.catalog.types[pose["type"][0]]
    rows.view(_AS_POSE)["pose"], rows["length"], rows["width"] = (
        pose.view(_AS_POSE["pose"]),
        kind.length,
        kind.width,
    )
    rows["line"] = r.NONE
    return describe_agent(core, rows[0]) | {"class": PARKED_CLASS}


def players(core: Core, rows: slice = slice(None)) -> list[Player]:
    slots, found = core.sim.observers["body"][rows], []
    bodies = np.where(slots == r.NONE, 0, core.sim.agents["id"][slots]).tolist()
    for (number, *camera, x, y, z, heading, speed), body in zip(
        core.observers.poses(rows).tolist(), bodies, strict=True
    ):
        if not body:
            x, y, z, heading = camera
        if number > 0:
            who = core.game.identity(number)
            found.append(Player(number, who.key, who.name, (x, y, z), heading, speed, body or None))
    return found


def lane_at(core: Core, x: float, z: float, way_class: str | None, radius: float) -> dict[str, Any] | None:
    if way_class is not None and way_class not in r.WAY_CLASSES:
        raise InputError(f"expected a class of way ({', '.join(r.WAY_CLASSES)}), got {way_class!r}")
    x, z, radius = check_place(x, z, radius)
    classes = r.WAY_CLASSES if way_class is None else {way_class: r.WAY_CLASSES[way_class]}
    found = {
        name: queries.nearest_lane(core.sim, kind, r.NONE, x, z, 0.0, 0.0, radius)
        for name, kind in classes.items()
    }
    name = min(found, key=lambda name: (found[name][0] == r.NONE, found[name][2]))
    lane, s, distance = found[name]
    if lane == r.NONE:
        return None
    row = core.sim.lanes[lane]
    return {
        "lane": int(row["key"]),
        "s": s,
        "distance": distance,
        "class": name,
        "length": float(row["length"]),
    }


def lane_row(core: Core, key: int) -> Any:
    lane = core.road_network.graph.find(np.array([int(key) % 2**64], np.uint64))[0]
    if lane == r.NONE:
        raise InputError(f"there is no lane {key}")
    return core.sim.lanes[lane]


def lane_sample(core: Core, key: int, s: float) -> dict[str, Any]:
    return sample_of(r.points_of(lane_row(core, key), core.sim.points), s)


def sample_of(points: Array, s: float) -> dict[str, Any]:
    """The place, direction and grade at a distance along a lane with these points."""
    segment = min(max(int(np.searchsorted(points["s"], s, "right")) - 1, 0), len(points) - 2)
    a, b = points[segment], points[segment + 1]
    slopes = [float((b[axis] - a[axis]) / (b["s"] - a["s"])) for axis in "xyz"]
    pos = tuple(float(np.interp(s, points["s"], points[axis])) for axis in "xyz")
    return {"pos": pos, "direction": (slopes[0], slopes[2]), "grade": slopes[1]}


def lane_traffic(core: Core, around: Disc | None = None) -> Array:
    drives = core.sim.classes["motion"][core.sim.types["agent_class"]] == state.DRIVE
    cars = agents(core, drives, around)
    cars = cars[(cars["lane"] != 0) & ((cars["consist"] == 0) | (cars["consist"] == cars["id"]))]
    keys, lane, counts = np.unique(cars["lane"], return_inverse=True, return_counts=True)
    traffic = np.zeros(len(keys), LANE_TRAFFIC)
    traffic["key"], traffic["cars"] = keys, counts
    traffic["speed"] = np.bincount(lane, cars["speed"], len(keys)) / counts
    traffic["queue"] = np.bincount(lane, cars["speed"] < 10 * STANDING, len(keys))
    return traffic


def describe_lane(core: Core, found: dict[str, Any], x: float, z: float) -> dict[str, Any]:
    """A lane's live figures; or, for a connector, those of its junction and the lanes into it."""
    lane, lanes = lane_row(core, found["lane"]), core.sim.lanes
    in_junction = bool(lane["flags"] & r.CONNECTOR)
    traffic = lane_traffic(core, (x, z, max(float(lane["length"]), APPROACH_REACH) + found["distance"]))
    shared = "junction" if in_junction else "key"
    traffic = traffic[lanes[shared][core.road_network.graph.find(traffic["key"])] == lane[shared]]
    cars = int(traffic["cars"].sum())
    approach = lanes[lane["before"]] if in_junction else lane
    last = core.sim.stretches[approach["first_stretch"] :][: approach["stretch_count"]][-1:]
    return found | {
        "kind": "junction" if in_junction else "lane",
        "junction": int(core.road_network.graph.junctions["key"][lane["junction"]]) if in_junction else None,
        "subclass": core.road_network.graph.subclasses[lane["subclass"]],
        "limit": float(lane["speed"]),
        "cars": cars,
        "speed": float((traffic["speed"] * traffic["cars"]).sum() / cars) if cars else None,
        "queue": int(traffic["queue"].sum()),
        "control": _CONTROLS[last["control"][0]] if len(last) else None,
        "signal": _light_colour(core, last[0]) if len(last) and last["control"][0] == r.LIGHT else None,
    }


def _light_colour(core: Core, stretch: Any) -> str:
    since = (core.sim.clock["tick"][0] / core.setup.tick_rate + stretch["offset"]) % stretch["cycle"]
    return (
        "green"
        if since < stretch["green"]
        else "amber"
        if since < stretch["green"] + r.AMBER_SECONDS
        else "red"
    )


def stats(core: Core) -> dict[str, Any]:
    sim, clock = core.sim, core.sim.clock[0]
    counts = sim.type_counts[: len(sim.types)]
    by_class = np.bincount(sim.types["agent_class"], counts, len(sim.classes)).astype(int).tolist()
    return {
        "lanes": core.road_network.graph.lane_count,
        "agents": {
            name: count
            for (name, ring), count in zip(core.policy.rings.items(), by_class, strict=True)
            if count or ring.enabled
        },
        "types": {
            each.name: count for each, count in zip(core.catalog.types, counts.tolist(), strict=True) if count
        },
        "spawned": int(clock["spawned"]),
        "removed": dict(zip(state.REMOVALS, sim.removed.tolist(), strict=True)),
        "agent_steps": int(clock["agent_steps"]),
    } | ({"trips": int(sim.tally["trips"][0])} if has_demand(sim) else {})


def events(core: Core, first: int) -> list[Event]:
    buffer, end = core.sim.events, int(core.sim.clock["events"][0])
    first, found = max(first, end - len(buffer)), []
    for until, catalog in (*core.former_catalogs.items(), (end, core.catalog)):
        if until > first:
            found += _events(buffer[np.arange(first, until) % len(buffer)], catalog)
            first = until
    return found


def _events(rows: Array, catalog: Catalog) -> list[Event]:
    return [
        Event(
            _EVENT_KINDS[kind],
            tick,
            agent,
            catalog.types[type_index].name,
            state.REMOVALS[reason] if kind == state.REMOVED or reason else None,
            vehicle=other if kind in (state.BOARDED, state.ALIGHTED) else None,
        )
        for tick, agent, other, _, type_index, kind, reason in rows.tolist()
    ]
