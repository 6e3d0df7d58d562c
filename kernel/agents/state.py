"""The simulation's state, as the flat tables that compiled code sees.

An agent's place is one number, its odometer: how far its nose has come. Each lane that it is on, or has
claimed, is a leg that says at what odometer reading the lane starts. Fields named `..._at` are odometer
readings, and those named `..._tick` or `..._until` are ticks.
"""

from pathlib import Path

import numpy as np

from lanelife.kernel.agents import guidance_records as guidance
from lanelife.kernel.agents import parking_records, people_records
from lanelife.kernel.agents import scratch_records as scratch
from lanelife.kernel.agents.columns import fields
from lanelife.kernel.graph import records
from lanelife.kernel.graph.index import PIECE
from lanelife.kernel.graph.lane_geometry import CAPSULE
from lanelife.kernel.jit import Compiler, Table, Tables

_KERNEL = Path(__file__).parents[1]
KERNEL_SOURCES = (
    *(
        _KERNEL / folder
        for folder in (
            "agents",
            "parking",
            "traffic",
            "population",
            "guidance",
            "transit",
            "people",
            "engine",
        )
    ),
    *(_KERNEL / "graph" / f"{name}.py" for name in ("records", "vectors", "index", "lane_geometry")),
    _KERNEL / "catalog.py",
    _KERNEL / "views.py",
)
jit = Compiler(*KERNEL_SOURCES)

NEVER = 2**62
FAR = 1e18

# What a slot holds. The first four move by themselves. From a player's body on, they are off the lanes: a
# loose one is lent to a client or, with the flag PARKED, left standing.
FREE, DRIVE, RAIL, WALK, FLY, CARRIAGE, BODY, LOOSE, PROP = range(9)
MOTIONS = {"drive": DRIVE, "rail": RAIL, "walk": WALK, "fly": FLY}

# Flags of an agent.
LARGE = 1
ENTERED = 2  # at the map's edge or on a runway
PINNED = 4  # placed by a command, so no cap removes it
FLIPPED = 8  # a train that runs tail first
TURNING_BACK = 16  # a train that waits to reverse, or a car that is turning round
HAS_STOPPED = 32  # at its stop sign
KERB = 64  # told to pull in
PULLING_IN = 128
PARKED = 256  # out of its lane's queue, and an obstacle to it
PASSING = 512  # on a detour round an obstacle
SIREN = 1024
STRANDED = 2048  # can go no further
LANDING = 4096
MERGING = 8192  # still dropping behind the one that it is to follow from a merge
TO_BAY = 16384  # it is pulling in to a bay, where it will leave the traffic
BIDDING = 32768  # a driver who has long found no room beyond its line

# An agent's standing orders from a game.
KEPT = 1  # nothing but a command, or the map's edge, removes it
BEACON = 2
RECKLESS = 4  # it ignores the rules
HURRIED = 8  # a reckless driver's beacon is behind it
RIDING = 16  # a walker in a vehicle
HASTY = 32  # it still has the driver parameters of one who is hurried
DASHING = 64  # a reckless driver who is out of the queues, on borrowed ground

# Flags of an agent's reaction. One with any of them reacts whenever it has thought.
NEAR_FIXTURE = 1  # a lane of its own has a prop or a zone's limit
SHAKEN = 2  # a car that was hit, until `dwell_until`
FALLEN = 4  # a walker, likewise
RUNNING = 8  # a walker, until `kerb_until`
ASKEW = 16  # a car that has yet to steer back to the middle of its lane
AT_NOSE, AT_TAIL = 32, 64  # where it was hit
UNSEEN = 128  # one near a fixture, as the census last found it

# Why an agent is held, in the order of views.HOLDS.
UNHELD, QUEUE, RED_LIGHT, SIGN, CROSS_TRAFFIC, NO_ROOM, NO_WAY = range(7)

REMOVALS: tuple[str, ...] = (
    "out_of_range",
    "exit",
    "stuck",
    "dead_end",
    "over_cap",
    "command",
    "road_removed",
    "wrecked",
)
OUT_OF_RANGE, EXITED, STUCK, DEAD_END, OVER_CAP, COMMANDED, ROAD_REMOVED, WRECKED = range(len(REMOVALS))
PULLED_IN = len(REMOVALS)
REMOVALS += ("parked",)
# These two are also the reasons of a spawn.
AT_DOOR, AT_VEHICLE = len(REMOVALS), len(REMOVALS) + 1
OUT_OF_SERVICE = AT_VEHICLE + 1
REMOVALS += ("door", "board", "out_of_service")
SPAWNED, REMOVED = range(2)
NOTES = ("contact", "ran_red", "speeding", "wrong_way", "zone_enter", "zone_leave", "returned")
CONTACT, RAN_RED, SPEEDING, WRONG_WAY, ZONE_ENTER, ZONE_LEAVE, RETURNED = range(len(NOTES))
ARRIVED, NO_ROUTE, BOARDED, ALIGHTED = range(16, 20)  # the events of guided agents

# How a routed trip stands.
NO_TRIP, MOVING_TRIP, HALTED_TRIP, ARRIVED_TRIP = range(4)

# Kinds of leg.
ROUTE, SHARED_TRACK, OLD_LANE = range(3)


AGENT = np.dtype(
    [
        # The first cache line: all that a tick writes, and most of what others read.
        ("odometer", "f8"),
        *fields("f4", "speed accel length"),
        ("first_leg", "i4"),
        ("authority", "f8"),  # how far it may drive
        ("wake_at", "f8"),
        *fields("i8", "wake_tick moved_tick"),
        ("leader", "i4"),
        ("kind", "u1"),
        ("hold", "u1"),
        ("flags", "u2"),
        # The second: the rest of what a tick reads.
        ("leader_offset", "f8"),  # the leader's odometer plus this is where its tail is, on ours
        ("wait_at", "f8"),  # the lesser of `give_way_at` and `merge_at`
        ("bend_budget", "f8"),  # the speed squared that the next bend allows, at odometer zero
        ("block_until", "i8"),
        *fields("f4", "wish_squared bend_squared max_accel brake gap headway closing standoff"),
        # Three more are read when it thinks.
        *fields("i4", "last_leg first_shadow goal dwell_ticks"),
        ("type", "u2"),
        ("agent_class", "u1"),
        ("turn", "u1"),  # the next one that it means to make
        ("eagerness", "f4"),
        ("steered_speed", "f4"),  # negative unless a command has set it
        ("hops", "i4"),
        ("clear_at", "f8"),  # where its tail is out of everyone's way
        ("line_at", "f8"),  # the next traffic light within its authority
        ("review_at", "f8"),  # where, or else when, it next checks its lanes, leader and desired speed
        ("review_tick", "i8"),
        # Within its authority, where it waits for crossing traffic, and for the one that it merges behind.
        *fields("f8", "give_way_at merge_at"),
        *fields("i4", "first_wait first_waiter"),
        *fields("i8", "waiting_tick dwell_until change_tick kerb_until"),
        ("seed", "u8"),
        ("ask_at", "f8"),
        *fields("i4", "wish wish_link"),
        ("attempt", "u2"),  # a body has 1 here if it was just marked wholly within a lane
        ("trip", "u1"),
        ("orders", "u1"),
        ("reaction", "u2"),
        ("errand", "u1"),  # a vehicle at a stop counts here its looks for passengers
        ("id", "i8"),
        ("served_at", "f8"),
        # A sideways move, in metres to the right of the lane.
        *fields("f4", "shift_from shift_to"),
        *fields("f8", "shift_start shift_end"),
        # Off the lanes this is the pose itself. On them it is where the last census saw the agent.
        *fields("f8", "x y z placed_at"),
        *fields("f4", "dx dz"),
        # A player's body or a parked vehicle ahead, and its sides in metres to the right of the lane.
        *fields("f4", "block_left block_right"),
        *fields("f8", "block_at block_end"),
        ("block_speed", "f4"),  # a body has here its own speed before an impact
        ("color", "u4"),
        ("touched_until", "u4"),  # the low bits of a tick
        ("trip_seconds", "f4"),  # what its trip would take on empty, open roads
        # An aircraft climbs after the pivot, or descends to it. On a lane, `slope` is how far one that was
        # shoved has yet to slide.
        *fields("f8", "slope pivot_at"),
        ("owner", "i8"),  # the observer whose body it is, or was, or to whom it is lent
        ("lead", "i4"),  # a carriage's train, or how many cars a passing one follows
        ("next_carriage", "i4"),
        ("trip_entry", "i8"),  # the key of the entry that it came from
        ("spawned_tick", "i8"),
    ],
    align=True,
)

LEG = np.dtype(
    [
        ("origin", "f8"),
        ("release_at", "f8"),  # dropped once the tail is past this
        # Where the last connector before it starts, or a shared track; or where an old lane stops mattering.
        ("begin_at", "f8"),
        *fields("i4", "agent lane ahead behind"),  # a lane's legs are a list, in order of place
        ("later", "i4"),  # an agent's legs are a chain
        ("came_from", "i4"),  # the key of the link before
        ("kind", "u1"),
        ("listed", "?"),
        ("point", "i8"),  # where its agent was last found, as a guess for the next time
    ],
    align=True,
)

WAIT = np.dtype(
    [
        ("at", "f8"),  # where the waiter's nose would enter the conflict
        *fields("f8", "enters_at clear_at"),  # the holder's readings as its nose enters and its tail leaves
        ("free_tick", "i8"),  # when the waiter expects it to end
        *fields("i4", "waiter holder next_of_waiter next_of_holder"),
    ],
    align=True,
)

# What is most often asked of a lane. It is small, so that those of a junction share a few cache lines.
LANE_HEAD = np.dtype(
    [
        ("last", "i4"),  # the hindmost leg
        ("fixture_count", "u2"),
        ("marked", "?"),  # else its state has no bid, loan or obstacle, and need not be read
    ],
    align=True,
)
LANE_STATE = np.dtype(
    [
        # The agent that has waited longest for room on this lane asks others to leave some.
        ("bid_via", "i4"),
        *fields("i8", "bid_until bid_since intruded_until lent_until others_turn_until"),
        ("bid_length", "f4"),
        *fields("f4", "intruded_start intruded_end intruder_speed"),  # of one obstacle, or a cluster
        *fields("f4", "taken_start taken_end taken_left taken_right"),  # of all of them
        *fields("f4", "lent_start lent_end"),
        ("first_fixture", "i4"),
    ],
    align=True,
)

# A part of a lane that a prop blocks or, with a limit above zero, that a zone slows. A prop's sides
# are in metres to the right of the lane.
FIXTURE = np.dtype([*fields("f8", "start end left right limit"), *fields("i8", "lane source")])

CLASS = np.dtype(
    [
        *fields("u1", "motion way_class"),
        *fields("f8", "accel brake gap headway"),
        ("first_length", "i8"),  # where its running totals start in `Sim.lane_metres`, less its first piece
    ],
    align=True,
)
TYPE = np.dtype(
    [
        *fields("f8", "length width weight cruise max_speed"),
        *fields("f8", "parked freight"),  # its weights among parked cars, and in a city with freight
        ("with_trailer", "f8"),  # its length from end to end
        *fields("i4", "cars first_color color_count trailer"),
        *fields("u1", "agent_class stops mode"),
        *fields("?", "large light heavy"),
    ],
    align=True,
)
OBSERVER = np.dtype(
    [
        ("id", "i8"),
        *fields("f8", "x y z heading dx dz"),
        *fields("f8", "lead_x lead_z"),  # how far it is about to go, which stretches its rings and its sight
        *fields("f8", "timed_x timed_z"),  # where it was at `timed_tick`
        ("timed_tick", "i8"),
        *fields("i4", "body held"),
        *fields("?", "fresh uncounted"),
    ],
    align=True,
)
RING = np.dtype(
    [
        *fields("f8", "near far keep per_metre"),
        ("max", "i8"),
        # RING_COUNTS: what the census has found, and is finding.
        *fields("f8", "metres target"),
        *fields("i8", "held within next_held next_within"),
        *fields("i8", "trams next_trams"),  # which are not among those, while they have a cap of their own
    ],
    align=True,
)
RING_COUNTS = ("metres", "target", "held", "within", "next_held", "next_within", "trams", "next_trams")
ZONE = np.dtype(fields("f8", "x z radius"))
GAME_ZONE = np.dtype(fields("f8", "x z radius limit"))
# What is remembered of an observer's driving, so that each offence raises one event.
CONDUCT = np.dtype(
    [
        *fields("f8", "zone_x zone_z road_x road_z"),  # where it was last checked against each
        *fields("f8", "speed pace"),  # by how far it has moved: smoothed, and between the last two checks
        *fields("f8", "fast_seconds slow_seconds wrong_metres right_metres"),
        *fields("i8", "body road_tick red_until"),
        *fields("?", "is_zoned over_on_red is_speeding is_wrong_way"),
    ],
    align=True,
)
# An event that concerns a player. Its `subject` is a type or a zone.
NOTE = np.dtype(
    [*fields("i8", "kind tick player agent body subject"), *fields("f8", "x y z speed limit dx dz")]
)
RUNWAY = np.dtype([*fields("f8", "x y z dx dz length"), ("free_tick", "i8")])
EVENT = np.dtype(
    [*fields("i8", "tick agent other"), ("slot", "i4"), ("type", "u2"), *fields("u1", "kind reason")],
    align=True,
)

INCIDENT = np.dtype([*fields("f8", "start end"), ("lane", "i8")])
ENTRY = np.dtype(
    [
        *fields("f8", "rate s"),
        *fields("i8", "key lane first_choice choice_count waiting sent on_road share"),
        ("inside", "?"),  # not at the map's edge, so nobody may see a car appear
    ],
    align=True,
)
CHOICE = np.dtype([("seconds", "f8"), ("goal", "i4"), ("reachable", "?")], align=True)
TALLY = np.dtype(
    [
        *fields("i8", "started_tick offered trips abandoned unreachable on_road stops cap"),
        ("stranded", "i8"),  # trips that a closure has cut off: they count as waiting until it is lifted
        *fields("i8", "waiting_ticks road_ticks travel_ticks queued_seconds"),
        *fields("f8", "metres free_seconds"),
        ("cut_off", "?"),  # some destination is out of reach
    ],
    align=True,
)

CLOCK = np.dtype(
    [
        *fields("i8", "tick rate next_id spawned agent_steps events"),
        ("seed", "u8"),
        *fields("i8", "alive slots first_free free_leg legs_made legs_used free_wait waits_made waits_used"),
        *fields("i8", "spawn_every spawn_budget max_agents stuck_ticks deadlock_ticks"),
        *fields("f8", "dt density cone_cos cone_reach"),
        *fields("f8", "freight contrast"),  # on freight's weights, and on how road classes differ in density
        ("densest", "f8"),  # of the classes of road, as times the mean
        ("classed", "i8"),  # the class of agent that follows the classes of road, or NONE
        ("weather_factor", "f8"),  # on the speed that drivers wish for
        *fields("i8", "census_slot owed evictions"),
        ("last_named", "i8"),  # the highest id that a command has chosen
        *fields("i8", "notes encounters found"),  # rows written
        ("handovers", "i8"),  # of agents that have joined or left the traffic with no event of that
        *fields("i8", "spans_kept loans_until"),  # rows written; when the last of them lapses
        ("longest_prop", "f8"),
        ("ring_cell_bits", "i8"),  # of a side of the rings' index
        ("observers_moved", "?"),  # since they were last indexed
        ("idm_plus", "?"),  # else the plain Intelligent Driver Model, as Molen has it
    ],
    align=True,
)
# The spans that an agent has swept, kept for a while. `first` counts as `spans_kept` does.
LOAN = np.dtype(fields("i8", "agent slot until first count"))


class Sim(Tables):
    """All the tables of one world: its state, its catalog, its lane graph and scratch space."""

    clock = Table(CLOCK, single=True)
    agents = Table(AGENT)
    legs = Table(LEG)
    waits = Table(WAIT)
    lane_heads = Table(LANE_HEAD)
    lane_states = Table(LANE_STATE)
    unmarked = Table(LANE_STATE, single=True)  # stays blank
    observers = Table(OBSERVER)
    rings = Table(RING)  # by observer, then class
    zones = Table(ZONE)
    game_zones = Table(GAME_ZONE)
    conducts = Table(CONDUCT)  # by observer
    fixtures = Table(FIXTURE)  # by lane, then start
    walled = Table("u1")  # a bit for each lane, up to the last that has no way past its props
    prop_buckets = Table("i4")
    prop_spots = Table(scratch.SPOT)
    prop_batches = Table("?")  # whether a batch of slots holds only props, up to the last that does
    loans = Table(LOAN)  # by an agent's id, wrapped round
    kept_spans = Table(scratch.SPAN)  # a circular buffer
    notes = Table(NOTE)  # a circular buffer of the latest
    runways = Table(RUNWAY)
    removed = Table("i8")
    type_counts = Table("i4")  # of the agents that are alive
    events = Table(EVENT)  # a circular buffer of the latest
    costs = Table("f4")  # seconds to each goal: by goal, then lane
    incidents = Table(INCIDENT)
    entries = Table(ENTRY)
    choices = Table(CHOICE)  # each entry's destinations
    trip_types = Table("i8")  # a deck to draw from
    tally = Table(TALLY, single=True)
    guides = Table(guidance.GUIDE)
    itineraries = Table(guidance.ITINERARY_LINK)  # by guide, then link
    waypoints = Table(guidance.WAYPOINT)
    parking = Table(parking_records.PARKING, single=True)
    bay_changes = Table(parking_records.BAY_CHANGE)
    bay_buckets = Table("i4")  # a hash of those by key
    bay_log = Table("i8")  # a circular buffer of the keys of the latest changes
    plots = Table(parking_records.PLOT)
    plot_corners = Table(parking_records.CORNER)
    plot_entries = Table(parking_records.PLOT_ENTRY)
    people = Table(people_records.PEOPLE, single=True)

    classes = Table(CLASS)
    types = Table(TYPE)
    colors = Table("u4")
    uses = Table("?")  # by type, then subclass
    lane_metres = Table("f8")  # for each class, a running total over the pieces that it can use

    lanes = Table(records.LANE)
    points = Table(records.POINT)
    following = Table("i4")
    conflicts = Table(records.CONFLICT)
    stretches = Table(records.STRETCH)
    speed_limits = Table(records.SPEED_LIMIT)
    stops = Table(records.STOP)
    minor = Table("?")  # by subclass: whether a long route keeps off it
    road_classes = Table(parking_records.ROAD_CLASS)  # by subclass
    cells = Table("i8")
    first_piece = Table("i8")
    pieces = Table(PIECE)
    walls = Table(people_records.WALL)
    wall_cells = Table("i8")  # the cell of each one's middle, in order
    line_links = Table(people_records.LINE_LINK)
    line_index = Table("i8")  # for each of those, its link above its row, in order
    line_stops = Table(records.STOP)
    line_numbers = Table("u8")  # by line, as `views.POSE` has them
    platforms = Table(people_records.PLATFORM)

    # Scratch space.
    run = Table(scratch.RUN, single=True)
    steps = Table(scratch.STEP)
    meetings = Table(scratch.MEETING)
    needs = Table(scratch.NEED)
    bands = Table(scratch.BAND)
    surveys = Table(scratch.SURVEY)  # by player or else slot, wrapping round
    surveyed = Table(scratch.SURVEYED)  # by survey
    near_pieces = Table("i8")
    band_hints = Table("i4")
    batches = Table(scratch.BATCH)  # one for each part of the slots
    unsettled = Table("i8")  # a bit for each slot
    sightings = Table(scratch.SIGHTING)  # by slot
    due = Table("i4")  # the slots that think at this tick
    callers = Table("i4")  # those of them that `people.tending` must see
    halts = Table(people_records.HALT)
    shape = Table(CAPSULE, single=True)
    sweep = Table(CAPSULE)
    spans = Table(scratch.SPAN)
    encounters = Table(scratch.ENCOUNTER)
    body_buckets = Table("i4")
    body_spots = Table(scratch.SPOT)
    found = Table(FIXTURE)
    spare_agent = Table(AGENT)
    bays = Table(parking_records.BAY)
    bay_axis = Table(CAPSULE, single=True)
    ring_discs = Table(scratch.DISC)  # by layer of the rings' index, then observer
    ring_cell_sizes = Table("f8")  # by layer
    ring_cells = Table("i4")  # where each one's observers start in `ring_entries`
    ring_entries = Table("i4")
    near_rings = Table("i4")
    ring_measures = Table(scratch.RING_MEASURE)  # by ring
    ring_bands = Table(scratch.RING_BAND)
    search = Table(guidance.SEARCH, single=True)
    labels = Table(guidance.LABEL)  # by lane
    heap_keys = Table("f8")
    heap_lanes = Table("i8")
    trail = Table("i4")
    starts = Table(guidance.END)
    ends = Table(guidance.END)
    places = Table(guidance.END)
