"""Fills the simulation's tables from a graph, a catalog and a policy."""

import hashlib
from typing import Any

import numpy as np

from lanelife.kernel.agents import scratch_records as scratch
from lanelife.kernel.agents import state
from lanelife.kernel.agents.guidance_records import MINOR_ROADS
from lanelife.kernel.agents.parking_records import BAY, BAY_CHANGE, CHANGES_LOGGED, MOST_BAYS
from lanelife.kernel.agents.slots import COUPLING
from lanelife.kernel.agents.state import Sim
from lanelife.kernel.arrays import Array, aligned_zeros, starts
from lanelife.kernel.catalog import Catalog
from lanelife.kernel.engine.bodies import direction
from lanelife.kernel.graph import records as r
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.growable import growable
from lanelife.kernel.graph.lane_geometry import CAPSULE
from lanelife.kernel.policy import RADIUS_CLASS, Policy
from lanelife.kernel.road_classes import DENSEST, SATURATED_FREIGHT, contrast_at, road_class
from lanelife.kernel.routing.navigator import make_scratch
from lanelife.kernel.setup import Setup
from lanelife.kernel.world.lane_access import usage_of
from lanelife.kernel.world.loans import forget_loans
from lanelife.kernel.world.road_network import RoadNetwork, is_large_vehicle, mode_of

LONGEST_RUN = 64  # lanes
BANDS_AT_ONCE, SURVEYS, BAND_HINTS = 32, 2048, 1 << 18
MOST_MEETINGS, MOST_NEEDS, MOST_SWEPT, MOST_SPANS = 512, 96, 96, 256
LOANS_KEPT, SPANS_KEPT = 1 << 13, 1 << 16
EVENTS_KEPT = NOTES_KEPT = MOST_ENCOUNTERS = 1 << 16
MOST_BODIES, BODY_BUCKETS = 1 << 15, 1 << 11  # with the cars that are parked or passing
# Tables are made for the world's cap, and the operating system lends memory only for the rows in use.
SPARE_SLOTS, LEGS_PER_SLOT, WAITS_PER_SLOT = 20_000, 16, 16
_SHARED_WITH_GRAPH = (
    "lanes",
    "points",
    "following",
    "conflicts",
    "stretches",
    "speed_limits",
    "stops",
    "cells",
    "first_piece",
    "pieces",
)


def new_sim(setup: Setup) -> Sim:
    sim = Sim(
        steps=np.zeros(LONGEST_RUN, scratch.STEP),
        meetings=np.zeros(MOST_MEETINGS, scratch.MEETING),
        needs=np.zeros(MOST_NEEDS, scratch.NEED),
        sweep=np.zeros(MOST_SWEPT, CAPSULE),
        spans=np.zeros(MOST_SPANS, scratch.SPAN),
        loans=np.zeros(LOANS_KEPT, state.LOAN),
        kept_spans=np.zeros(SPANS_KEPT, scratch.SPAN),
        bands=np.zeros(BANDS_AT_ONCE, scratch.BAND),
        near_pieces=np.zeros(scratch.SURVEYED_PIECES, np.int64),
        surveyed=aligned_zeros(SURVEYS * scratch.SURVEYED_PIECES, scratch.SURVEYED),
        band_hints=np.zeros(BAND_HINTS, np.int32),
        events=np.zeros(EVENTS_KEPT, state.EVENT),
        removed=np.zeros(len(state.REMOVALS)),
        type_counts=np.zeros(np.iinfo(state.AGENT["type"]).max + 1, np.int32),
        notes=aligned_zeros(NOTES_KEPT, state.NOTE),
        encounters=np.zeros(MOST_ENCOUNTERS, scratch.ENCOUNTER),
        body_spots=np.zeros(MOST_BODIES, scratch.SPOT),
        body_buckets=np.zeros(BODY_BUCKETS),
        spare_agent=np.zeros(1, state.AGENT),
        bays=np.empty(MOST_BAYS, BAY),
        bay_changes=np.zeros(1, BAY_CHANGE),
        bay_log=np.zeros(CHANGES_LOGGED, np.int64),
    )
    digest = hashlib.blake2b(
        f"{setup.seed}\n{setup.seed_salt}".encode(errors="replace"), digest_size=8
    ).digest()
    clock = sim.clock
    clock["seed"], clock["rate"], clock["dt"] = int.from_bytes(digest), setup.tick_rate, 1 / setup.tick_rate
    clock["next_id"], clock["free_leg"], clock["free_wait"] = 1, r.NONE, r.NONE
    clock["classed"] = r.NONE
    clock["idm_plus"] = not setup.network.is_molens
    return sim


def empty_sim(setup: Setup, road_network: RoadNetwork, catalog: Catalog) -> Sim:
    """Tables with a graph and a catalog but no room for agents, for looking things up."""
    sim = new_sim(setup)
    load_road_network(sim, road_network, *empty_lanes(0))
    load_catalog(sim, catalog, road_network.graph)
    return sim


def empty_lanes(count: int) -> tuple[Array, Array]:
    """The heads and the states of some lanes that nobody is on."""
    heads = growable(count, state.LANE_HEAD)
    heads["last"] = r.NONE
    return heads, growable(count, state.LANE_STATE)


def load_road_network(sim: Sim, road_network: RoadNetwork, lane_heads: Array, lane_states: Array) -> None:
    for name in _SHARED_WITH_GRAPH:
        setattr(sim, name, getattr(road_network.graph, name))
    make_scratch(sim)
    sim.surveys = np.zeros(SURVEYS, scratch.SURVEY)
    forget_loans(sim)
    sim.minor = [name in MINOR_ROADS for name in road_network.graph.subclasses]
    sim.road_classes = [road_class(name) for name in road_network.graph.subclasses]
    sim.lane_heads, sim.lane_states, booked = lane_heads, lane_states, sim.runways
    fields = [field for part in road_network.edited.parts for field in part.network.aerodromes]
    sim.runways = [(f.at[0], f.elevation, f.at[1], *direction(float(f.heading)), f.length, 0) for f in fields]
    book_runways(sim, booked)


def book_runways(sim: Sim, runways: Any) -> None:
    booked = dict(zip(zip(runways["x"], runways["z"], strict=True), runways["free_tick"], strict=True))
    sim.runways["free_tick"] = [booked.get((runway["x"], runway["z"]), 0) for runway in sim.runways]


def load_catalog(sim: Sim, catalog: Catalog, graph: LaneGraph) -> None:
    by_name = {each.name: index for index, each in enumerate(catalog.classes)}
    types = np.zeros(len(catalog.types), state.TYPE)
    for row, each in zip(types, catalog.types, strict=True):
        own = catalog.classes[by_name[each.agent_class]]
        row["length"], row["width"], row["weight"] = each.length, each.width, each.weight
        row["cruise"], row["max_speed"] = each.cruise or 0.0, each.max_speed or state.FAR
        row["cars"], row["color_count"] = each.cars if own.motion == "rail" else 1, len(each.colors)
        row["agent_class"], row["stops"] = by_name[each.agent_class], r.STATION_KINDS.get(each.stops or "", 0)
        row["large"] = own.ways == "road" and is_large_vehicle(each.length, each.width)
        row["mode"] = mode_of(each) if own.ways == "road" else 0
        row["light"], row["heavy"] = each.track == "light", each.track == "heavy"
        row["parked"], row["freight"], row["trailer"] = catalog.parked_weight(each), each.freight, r.NONE
    _hitch_trailers(types, catalog)
    types["first_color"] = starts(types["color_count"])[:-1]
    sim.types, sim.colors = types, [color for each in catalog.types for color in each.colors]

    classes = np.zeros(len(catalog.classes), state.CLASS)
    classes["motion"] = [state.MOTIONS[each.motion] for each in catalog.classes]
    classes["way_class"] = [r.WAY_CLASSES.get(each.ways, len(r.WAY_CLASSES)) for each in catalog.classes]
    sim.classes = classes
    load_graph_uses(sim, catalog, graph)


def _hitch_trailers(types: Array, catalog: Catalog) -> None:
    """A tractor and its trailer go where both may.

    Each rests on the lane by itself, so neither sweeps wider.
    """
    numbers = {each.name: index for index, each in enumerate(catalog.types)}
    for row, each in zip(types, catalog.types, strict=True):
        if each.trailer is not None:
            towed = catalog.types[numbers[each.trailer]]
            row["trailer"], row["cars"], row["large"] = numbers[each.trailer], 2, True
            row["with_trailer"] = max((each.hitch or each.length + COUPLING) + towed.length, each.length)
            row["mode"] = max(mode_of(each), mode_of(towed), r.LORRY)


def load_graph_uses(sim: Sim, catalog: Catalog, graph: LaneGraph) -> None:
    """Loads which types may use which lanes."""
    usage, sim.ring_measures["is_current"] = usage_of(catalog, graph), False
    sim.uses, sim.classes["first_length"], sim.lane_metres = (
        usage.uses,
        usage.firsts,
        usage.metres,
    )


def load_policy(sim: Sim, policy: Policy) -> None:
    clock, rate = sim.clock, int(sim.clock["rate"][0])
    sim.sightings["holds"][: clock["slots"][0]] = False  # the census may take longer, or the agents be others
    clock["spawn_every"], clock["spawn_budget"] = policy.spawn_every_ticks, policy.spawn_budget
    clock["cone_cos"], clock["cone_reach"] = policy.forward_cone_cos, policy.forward_cone_reach
    clock["stuck_ticks"], clock["deadlock_ticks"] = (
        policy.stuck_seconds * rate,
        policy.deadlock_seconds * rate,
    )
    clock["max_agents"] = policy.max_agents
    for name in ("accel", "brake", "gap", "headway"):
        sim.classes[name] = [getattr(driver, name) for driver in policy.drivers.values()]
    reserve(sim, policy.max_agents + SPARE_SLOTS)


def load_hour(sim: Sim, policy: Policy, second: int) -> None:
    """Sets how dense traffic is at a second, and how it is shared out among roads and types."""
    clock, density = sim.clock, policy.density_at(second)
    clock["density"], clock["freight"], clock["classed"] = density, policy.freight_at(second), r.NONE
    if policy.city.road_classes.enabled and RADIUS_CLASS in policy.rings:
        contrast = contrast_at(policy.rings[RADIUS_CLASS].per_lane_km * density)
        clock["classed"], clock["contrast"] = list(policy.rings).index(RADIUS_CLASS), contrast
        clock["densest"] = 1 + (DENSEST - 1) * contrast
        clock["freight"] *= SATURATED_FREIGHT + (1 - SATURATED_FREIGHT) * contrast


def count_types(sim: Sim) -> None:
    """Counts the living agents of each type afresh, after they or the types' numbers have been replaced."""
    agents = sim.agents[: sim.clock["slots"][0]]
    types = agents["type"][(agents["kind"] > state.FREE) & (agents["kind"] <= state.FLY)]
    sim.type_counts[:] = np.bincount(types, minlength=len(sim.type_counts))


def reserve(sim: Sim, slots: int) -> None:
    if slots > len(sim.agents):
        agents, legs = aligned_zeros(slots, state.AGENT), aligned_zeros(slots * LEGS_PER_SLOT, state.LEG)
        used, made = sim.clock["slots"][0], sim.clock["legs_made"][0]
        agents[:used], legs[:made] = sim.agents[:used], sim.legs[:made]
        waits, made = aligned_zeros(slots * WAITS_PER_SLOT, state.WAIT), sim.clock["waits_made"][0]
        waits[:made], sim.waits = sim.waits[:made], waits
        sim.agents, sim.legs, sim.due = agents, legs, np.zeros(slots, np.int32)
        sim.unsettled, sim.sightings = np.zeros(slots // 64 + 1, np.int64), np.zeros(slots, scratch.SIGHTING)
        sim.batches = aligned_zeros(slots // scratch.PART_SLOTS + 1, scratch.BATCH)
        sim.callers = np.zeros(slots, np.int32)
