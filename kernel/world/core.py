"""All of a world's state, and how it is saved and loaded."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen

from lanelife.kernel.agents.state import FREE, LOOSE
from lanelife.kernel.arrays import Array
from lanelife.kernel.catalog import Catalog
from lanelife.kernel.commands import AddObserver, NetworkEdit, SetCatalog
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.edits.changes import EditedNetwork
from lanelife.kernel.edits.parts import NetworkPart
from lanelife.kernel.edits.patches import build_indexes
from lanelife.kernel.engine.map_matching import match_to_lanes
from lanelife.kernel.engine.orders import refresh_driver_parameters
from lanelife.kernel.engine.queries import find_slots
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.graph.build import LaneGraph
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.interventions.overlay import Overlay
from lanelife.kernel.policy import Policy
from lanelife.kernel.routing.goals import Goals
from lanelife.kernel.routing.navigator import Navigator
from lanelife.kernel.setup import Setup
from lanelife.kernel.views import Weather
from lanelife.kernel.world import tables
from lanelife.kernel.world.bay_changes import load_parking
from lanelife.kernel.world.belongings import Belongings
from lanelife.kernel.world.capture import KEYFRAME_VERSION, Buffers, Capture, HeldState, warm_buffers
from lanelife.kernel.world.fixtures import Fixtures
from lanelife.kernel.world.game import Game
from lanelife.kernel.world.keyframes import import_state, remove_lost, retype, type_marks
from lanelife.kernel.world.lane_access import usage_of
from lanelife.kernel.world.lane_remap import LaneRemap
from lanelife.kernel.world.light_holds import LightHolds
from lanelife.kernel.world.map_snapshot import MapSnapshot
from lanelife.kernel.world.mod_states import ModStates
from lanelife.kernel.world.notes import events_of
from lanelife.kernel.world.notices import edit_notices
from lanelife.kernel.world.observers import Observers
from lanelife.kernel.world.plots import plots_of
from lanelife.kernel.world.preloading import load_edits, load_street_life
from lanelife.kernel.world.road_network import RoadNetwork, design_vehicles_for
from lanelife.kernel.world.rules import RULES_VERSION
from lanelife.kernel.world.transit_tables import load_transit, transit_tables
from lanelife.kernel.world.zones import Zones

FEW_IDS, SLOTS_KNOWN = 256, 16_384


@frozen(eq=False)
class PreparedChange:
    """A new network or catalog, with all the work done that does not depend on the agents."""

    before: tuple[RoadNetwork, Catalog]
    road_network: RoadNetwork
    catalog: Catalog
    lanes: LaneRemap | None
    overlay: Overlay | None
    notices: list[str]


class _Displaced(NamedTuple):
    earlier: int  # the revision at which the lanes changed before that
    at: int
    slots: Array


def _with_carriages(agents: Array, slots: Array) -> Array:
    """Some agents' slots, and those of their trailers and carriages."""
    found = [slots]
    while len(behind := agents["next_carriage"][found[-1]]):
        found.append(behind[behind != NONE])
    return np.concatenate(found)


class Core:
    """A world's whole state: its tables, network, catalog, policy, observers and interventions."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.catalog, self.policy = setup, setup.catalog, setup.policy
        network = evolve(setup.network, parking_lanes=True) if setup.policy.has_parked_cars else setup.network
        self.road_network = RoadNetwork.whole(
            EditedNetwork(NetworkPart(network)), design_vehicles_for(setup.catalog)
        )
        self.revision = 0
        self.installs = 0  # of a state or a catalog, after which nothing that was read from the old one holds
        self.former_catalogs: dict[int, Catalog] = {}  # each names the types of the events before a count
        self.sim = tables.new_sim(setup)
        self.observers, self.goals, self.mod_states = (
            Observers(self.sim),
            Goals(self.sim, self.road_network.graph),
            ModStates(),
        )
        self.zones: dict[str, list[float]] = {}
        self.game, self.belongings = Game(), Belongings(self.slots_of)
        self.navigators = Navigator(), Navigator()  # the world's own, and one to lend to another thread
        self._known_slots: dict[int, int] = {}  # by id, as they were last found
        self.fixtures, self.light_holds = Fixtures(self.sim, self.goals), LightHolds(self.sim)
        self.game_zones = Zones(self.sim, self.fixtures)
        self.lent: dict[int, int] = {}  # slots by id, of the agents that may still be lent
        self._notes_read = 0
        self._spare_buffers: list[Buffers] = []
        self._chart: tuple[int, MapSnapshot] | None = None
        self._displaced = _Displaced(0, 0, np.zeros(0, np.int64))
        self.weather = Weather()
        self.clock_due = math.inf  # the tick at which to call `follow_clock` again
        self._load_tables()
        self.follow_clock()
        self.observers.set_rings(self.observers.rings_under(self.policy))
        self.overlay = Overlay(self.sim, self.goals, setup.demand, self.road_network.graph, self.catalog)
        # A baked map always has some features that find no lane, and its user can do nothing about them.
        unused = () if setup.network.projection else self.road_network.graph.unused
        self.notices = (*self.road_network.graph.repairs, *unused)

    def _load_tables(self) -> None:
        tables.load_road_network(
            self.sim, self.road_network, *tables.empty_lanes(len(self.road_network.graph.lanes))
        )
        tables.load_catalog(self.sim, self.catalog, self.road_network.graph)
        tables.load_policy(self.sim, self.policy)
        load_parking(self.sim, self.policy, self.road_network)
        self._load_transit()

    def _load_transit(self) -> None:
        load_transit(self.sim, self.setup, self.road_network, self.catalog, self.policy)

    def slots_of(self, ids: Array) -> Array:
        """The slot of each agent id, or NONE for one that is not in the world."""
        slots, agents, known = np.empty(len(ids), np.int64), self.sim.agents, self._known_slots
        if is_few := len(ids) <= FEW_IDS:  # a game asks after the same few again and again
            slots[:] = [known.get(each, NONE) for each in ids.tolist()]
            if ((agents["id"][slots] == ids) & (agents["kind"][slots] != FREE)).all():
                return slots
        ids = np.array(ids, np.int64)  # a column of poses would be compiled for anew
        find_slots(self.sim, ids, np.full(8 << len(ids).bit_length(), NONE, np.int32), slots)
        if is_few:
            if len(known) > SLOTS_KNOWN:
                known.clear()
            known.update(zip(ids.tolist(), slots.tolist(), strict=True))
        return slots

    def set_policy(self, policy: Policy) -> None:
        rings = self.observers.rings_under(policy)
        changed_drivers = policy.drivers != self.policy.drivers
        self.policy = policy
        tables.load_policy(self.sim, policy)
        load_parking(self.sim, policy, self.road_network)
        self._load_transit()
        self.follow_clock()
        self.observers.set_rings(rings)
        if changed_drivers:
            refresh_driver_parameters(self.sim)

    def follow_clock(self) -> None:
        """Sets the density and the weather for the present second."""
        clock, policy, rate = self.sim.clock, self.policy, self.setup.tick_rate
        second = clock["tick"].item() // rate
        self.weather = policy.weather.at(second, clock["seed"].item())
        tables.load_hour(self.sim, policy, second)
        clock["weather_factor"] = policy.weather.speed_factor(self.weather)
        varies = policy.density_curve or policy.weather.has_spells
        self.clock_due = (second + 1) * rate if varies else math.inf

    def set_zones(self, zones: dict[str, list[float]]) -> None:
        self.zones, self.sim.zones = zones, [tuple(zone) for zone in zones.values()]

    def read_notes(self) -> None:
        """Adds the players' latest events to the game's. Call it before the types or the zones change."""
        first, self._notes_read = self._notes_read, self.sim.clock["notes"].item()
        if first < self._notes_read:
            self.game.events.extend(events_of(self.sim, first, self.catalog, self.game_zones.names))

    def warm_up(self) -> None:
        """Builds the indexes and loads the code that edits and players need, ahead of their first use."""
        build_indexes(self.road_network.graph, self.road_network.edited)
        load_edits()
        load_street_life()

    def prepare(self, command: NetworkEdit | SetCatalog) -> PreparedChange:
        """Does the slow part of an edit or a new catalog. It changes nothing, so any thread may run it."""
        before, catalog = present = self.road_network, self.catalog
        road_network, notices = before, []
        try:
            if not isinstance(command, SetCatalog):
                road_network = before.then(before.edited.checked(command))
                notices = edit_notices(command, road_network.edited.parts[0].network)
                notices += [each for each in road_network.graph.repairs if each not in self.notices]
            else:
                catalog = command.catalog
                if design_vehicles_for(catalog) != before.graph.design_vehicles:
                    road_network = RoadNetwork.whole(before.edited, design_vehicles_for(catalog))
        except InputError as error:
            raise CommandError(str(error)) from None
        lanes = None if road_network is before else LaneRemap.between(before, road_network, catalog)
        usage_of(catalog, road_network.graph)
        if self.policy.has_parked_cars:
            plots_of(road_network, before)
        transit_tables(self.setup, road_network, catalog, self.policy)
        load_edits()
        empty_sim = partial(tables.empty_sim, self.setup, road_network, catalog)
        overlay = self.overlay.precomputed(empty_sim, road_network.graph, catalog) if lanes else None
        return PreparedChange(present, road_network, catalog, lanes, overlay, notices)

    def fits(self, prepared: PreparedChange) -> bool:
        """Whether a change was prepared for the present network and catalog."""
        return prepared.before[0] is self.road_network and prepared.before[1] is self.catalog

    def take(self, prepared: PreparedChange) -> dict[str, Any] | None:
        """Applies a prepared change, and returns its command's result."""
        sim, graph, staged = self.sim, prepared.road_network.graph, self.overlay.dump()
        self.fixtures.unlink()
        if prepared.catalog is not self.catalog:
            self.read_notes()
            self._change_catalog(prepared.catalog, graph)
        if prepared.lanes is not None:
            displaced = prepared.lanes.lift(sim)
            moved = _with_carriages(sim.agents, displaced[0])
            tables.load_graph_uses(sim, self.catalog, graph)
            match_to_lanes(sim, *displaced)
            self.road_network, self._chart = prepared.road_network, None
            self.revision += 1
            self._displaced = _Displaced(self._displaced.at, self.revision, moved)
        load_parking(sim, self.policy, self.road_network)
        self.follow_clock()
        self._load_transit()
        with self.watching_controls():
            self.overlay.load(staged, self.goals.places, graph, self.catalog, prepared.overlay)
        if self.fixtures.props or len(sim.game_zones):
            self.fixtures.lay_again()
        notices = prepared.notices
        if lapsed := len(staged["staged"]) - len(self.overlay.items):
            notices = [*notices, f"{lapsed} of the interventions lapsed, as their roads have moved or gone"]
        return {"notices": notices} if notices else None

    def _change_catalog(self, catalog: Catalog, graph: LaneGraph) -> None:
        sim, policy = self.sim, self.policy.for_catalog(catalog)
        same_rings = list(policy.rings.items()) == list(self.policy.rings.items())
        # Whatever can fail comes first.
        rings = sim.rings if same_rings else self.observers.rings_under(policy)
        marks, classes = type_marks(sim, self.catalog), sim.types["agent_class"]
        former, self.catalog, self.policy = self.catalog, catalog, policy
        self.installs += 1
        tables.load_catalog(sim, catalog, graph)
        tables.load_policy(sim, policy)
        same_types = type_marks(sim, catalog)[: len(marks)] == marks
        if not (same_types and np.array_equal(sim.types["agent_class"][: len(marks)], classes)):
            remove_lost(sim, retype(sim, marks, catalog))
            tables.count_types(sim)
            self._retire(former)
        self.observers.set_rings(rings)

    def _retire(self, catalog: Catalog) -> None:
        count = self.sim.clock["events"].item()
        kept = {at: each for at, each in self.former_catalogs.items() if at > count - tables.EVENTS_KEPT}
        kept.setdefault(count, catalog)
        self.former_catalogs = kept

    @contextmanager
    def watching_controls(self) -> Iterator[None]:
        """Raises the revision if the block changes any light or sign, as those are part of the drawing."""
        before = self.overlay.controls
        yield
        self.light_holds.lay_over(self.overlay.streets.graph)
        self.revision += self.overlay.controls != before

    def displaced_since(self, revision: int) -> Array | slice:
        """The slots of the agents whose lanes may have moved under them."""
        earlier, at, slots = self._displaced
        if revision < earlier:
            return slice(None)
        return slots[(revision < at) & (slots < self.sim.clock["slots"])]

    def chart(self) -> MapSnapshot:
        if self._chart is None or self._chart[0] != self.revision:
            self._chart = (
                self.revision,
                MapSnapshot(self.road_network, self.sim.stretches, self.setup.tick_rate),
            )
        return self._chart[1]

    def prepare_capture(self) -> None:
        warm_buffers(self.sim, self._spare_buffers)

    def capture(self, *, lasting: bool) -> Capture:
        """Captures the present state.

        Unless it is `lasting`, it must be read before the world next changes.
        """
        settings = {
            "zones": dict(self.zones),
            "goals": [list(place) for place in self.goals.places],
            "overlay": self.overlay.dump(),
            "mods": self.mod_states.dump(),
            "game_zones": self.game_zones.dump(),
            "held_lights": self.light_holds.dump(),
            **self.belongings.dump(),
        }
        parts = (
            self.setup,
            self.catalog,
            self.policy,
            self.road_network,
            dict(self.observers.requests),
            settings,
            self.game.capture(),
        )
        return Capture(*parts, HeldState(self.sim, self.catalog, self._spare_buffers if lasting else None))

    def restore(self, frame: dict[str, Any]) -> None:
        if frame.get("version") != KEYFRAME_VERSION:
            raise InputError(
                f"this release reads keyframes of version {KEYFRAME_VERSION}, not {frame.get('version')}"
            )
        catalog = (
            self.setup.catalog
            if frame["catalog"] is None
            else structure(frame["catalog"], Catalog, "keyframe")
        )
        policy = self.setup.policy.for_catalog(catalog).without_city()
        known = policy.as_patch()
        if frame["policy"] != policy.as_stored():
            patch = {key: value for key, value in frame["policy"].items() if key in known}
            policy = policy.patched(patch, "keyframe")
        road_network, design_vehicles = self.road_network, design_vehicles_for(catalog)
        if (
            frame["edits_digest"] != road_network.digest
            or design_vehicles != road_network.graph.design_vehicles
        ):
            road_network = RoadNetwork.replayed(road_network.edited.base, design_vehicles, frame["edits"])
        requests = structure(frame["requests"], tuple[AddObserver, ...], "keyframe")
        self.observers.requests = {request.observer: request for request in requests}
        rings = self.observers.rings_under(policy)  # whatever can fail comes first
        if road_network is not self.road_network:
            self.revision += 1
            self._displaced = self._displaced._replace(earlier=self.revision, at=self.revision)
        self.installs += 1
        self.fixtures.unlink()
        self.revision += self.light_holds.load(frame.get("held_lights", []))
        self.road_network, self.catalog, self.policy = road_network, catalog, policy
        self._load_tables()
        import_state(
            self.sim, frame["state"], road_network.graph, catalog, frame.get("rules") == RULES_VERSION
        )
        tables.count_types(self.sim)
        self.follow_clock()
        self.observers.set_rings(rings)
        with self.watching_controls():
            self.overlay.load(
                frame["overlay"], [tuple(place) for place in frame["goals"]], road_network.graph, catalog
            )
        self.set_zones({name: list(zone) for name, zone in frame["zones"].items()})
        self.mod_states = ModStates.load(frame["mods"])
        self.game = Game(frame.get("game"))
        self.belongings.load(frame)
        self.game_zones.load(frame.get("game_zones", []))
        self.fixtures.lay_again()
        agents = self.sim.agents[: self.sim.clock["slots"][0]]
        loose = np.flatnonzero(agents["kind"] == LOOSE)
        self.lent = dict(zip(agents["id"][loose].tolist(), loose.tolist(), strict=True))
        self._notes_read = self.sim.clock["notes"].item()
