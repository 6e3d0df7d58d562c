"""Works out the tables of walls, lines and platforms for a road network, and loads them."""

from typing import NamedTuple

import numpy as np

from lanelife.kernel.agents import people_records as p
from lanelife.kernel.agents.state import FREE, Sim
from lanelife.kernel.arrays import (
    Array,
    aligned_zeros,
    among,
    distinct,
    expand,
    hash_rows,
    joined_tables,
    run_starts,
    starts,
)
from lanelife.kernel.catalog import Catalog
from lanelife.kernel.documents.network import TransitLine
from lanelife.kernel.edits.cells import cells_at, widened
from lanelife.kernel.graph import records as r
from lanelife.kernel.jit import decoded
from lanelife.kernel.people.platforms import find_paths
from lanelife.kernel.people.walls import in_cells, walls_of
from lanelife.kernel.policy import Policy
from lanelife.kernel.setup import Setup
from lanelife.kernel.transit.courses import WAYPOINT, lay_approaches, lay_line
from lanelife.kernel.views import line_number
from lanelife.kernel.world.road_network import RoadNetwork
from lanelife.kernel.world.tables import empty_sim

WAYPOINT_STEP, WAYPOINT_GAP = 40.0, 20.0  # metres between a line's waypoints: the most, and about the least
MOST_WAYPOINTS = 25_000  # of one line, whose waypoints are further apart if it is longer
MOST_LINE_LINKS = 2_000_000
SAME_HALT = 15.0
SERVED_CELLS = 8  # a stop this near to a line's own gets no vehicles of its own

_KEPT = "transit"


class _Tables(NamedTuple):
    """Tables of a Sim, by their names there."""

    walls: Array = np.zeros(0, p.WALL)
    wall_cells: Array = np.zeros(0, np.int64)
    line_links: Array = np.zeros(0, p.LINE_LINK)
    line_index: Array = np.zeros(0, np.int64)
    line_stops: Array = np.zeros(0, r.STOP)
    line_numbers: Array = np.zeros(0, np.uint64)
    platforms: Array = np.zeros(0, p.PLATFORM)


def lines_of(road_network: RoadNetwork) -> tuple[TransitLine, ...]:
    """A world's lines. Tiles bring none."""
    return road_network.edited.parts[0].network.lines


def transit_tables(setup: Setup, road_network: RoadNetwork, catalog: Catalog, policy: Policy) -> _Tables:
    """The tables that a policy needs. The graph keeps the latest, so that they can be made off the tick."""
    wanted = policy.city.people.enabled, policy.city.transit.enabled
    kept = road_network.graph.derived.get(_KEPT)
    if not any(wanted):
        return _Tables()
    if not (kept and kept[0] is catalog and kept[1] == wanted):
        kept = road_network.graph.derived[_KEPT] = (
            catalog,
            wanted,
            _make(setup, road_network, catalog, wanted[1]),
        )
    return kept[2]


def load_transit(sim: Sim, setup: Setup, road_network: RoadNetwork, catalog: Catalog, policy: Policy) -> None:
    """Loads the tables and the policy's blocks. Vehicles stay on their lines where those still are."""
    before, city, people = sim.line_links, policy.city, sim.people
    tables = transit_tables(setup, road_network, catalog, policy)
    for name, table in tables._asdict().items():
        setattr(sim, name, table)
    walker, has_lines = _walker(catalog), city.transit.enabled
    people["walkers"] = r.NONE if walker == r.NONE else sim.types["agent_class"][walker]
    people["has_errands"], people["has_lines"] = city.people.enabled and walker != r.NONE, has_lines
    people["on"], people["max_trams"] = city.people.enabled or has_lines, city.transit.max_trams
    people["stroll_ticks"] = city.people.stroll_seconds * setup.tick_rate
    people["headway_ticks"] = city.transit.headway_seconds * setup.tick_rate
    lines = lines_of(road_network)
    kinds = {lines[line].kind for line in distinct(tables.line_links["line"]).tolist() if line != r.NONE}
    people["mapped"] = p.BUS_LINES * ("bus" in kinds) | p.TRAM_LINES * ("tram" in kinds)
    if not (has_lines and np.shares_memory(before, sim.line_links)):
        _move_vehicles(sim, before, sim.line_links[: len(sim.line_links) * has_lines])


def drop_lost_lines(sim: Sim, agents: Array) -> None:
    """Takes restored vehicles off rows that there no longer are. Those on a wrong row find that out."""
    goals = agents["goal"]
    goals[p.FIRST_LINE_LINK - goals >= len(sim.line_links) * sim.people["has_lines"][0]] = r.NONE


def _move_vehicles(sim: Sim, before: Array, after: Array) -> None:
    """Gives vehicles their rows in a new table. One whose link has changed gets another row of its line."""
    agents = sim.agents[: sim.clock["slots"][0] * (len(before) > 0)]
    slots = np.flatnonzero((agents["goal"] < r.NONE) & (agents["kind"] != FREE))
    was, agents["goal"][slots] = before[p.FIRST_LINE_LINK - agents["goal"][slots]], r.NONE
    for fields in (("line",), ("line", "key")) if len(slots) else ():
        wanted, known = (hash_rows(*(rows[name] for name in fields)) for rows in (was, after))
        order = np.argsort(known, kind="stable")
        is_there = among(wanted, known[order])
        rows = order[np.searchsorted(known[order], wanted[is_there])]
        agents["goal"][slots[is_there]] = p.FIRST_LINE_LINK - rows


def _walker(catalog: Catalog) -> int:
    """A type of the class that uses doors and stops: the first class that walks."""
    classes = [each.name for each in catalog.classes if (each.motion, each.ways) == ("walk", "path")]
    return next((i for i, each in enumerate(catalog.types) if each.agent_class in classes[:1]), r.NONE)


def _vehicles(catalog: Catalog) -> dict[str, int]:
    """For each kind of line, the commonest type that serves it, or NONE."""
    ways = {each.name: each.ways for each in catalog.classes}
    kinds = {
        "bus": ("bus", "road", ""),
        "tram": ("rail", "rail", "heavy"),
        "train": ("rail", "rail", "light"),
    }
    return {
        name: min(
            (
                (-each.weight, index)
                for index, each in enumerate(catalog.types)
                if (each.stops, ways[each.agent_class]) == (stops, way_class) and each.track != other_track
            ),
            default=(0.0, r.NONE),
        )[1]
        for name, (stops, way_class, other_track) in kinds.items()
    }


def _walls(road_network: RoadNetwork) -> tuple[Array, Array]:
    return in_cells(joined_tables(*(part.derived(walls_of) for part in road_network.edited.parts)))


def _make(setup: Setup, road_network: RoadNetwork, catalog: Catalog, has_lines: bool) -> _Tables:
    walls, cells = _walls(road_network)
    lines, vehicles = lines_of(road_network) if has_lines else (), _vehicles(catalog)
    if not (lines or len(road_network.graph.stops)):
        return _Tables(walls, cells)
    sim = empty_sim(setup, road_network, catalog)
    sim.walls, sim.wall_cells = walls, cells
    # The operating system lends memory only for the rows that are used.
    sim.line_links, sim.halts = (aligned_zeros(MOST_LINE_LINKS, row) for row in (p.LINE_LINK, p.HALT))
    for index, line in enumerate(lines):
        if vehicles[line.kind] != r.NONE:
            places = np.array(line.stops, np.float64).reshape(-1, 2)
            lay_line(sim, index, vehicles[line.kind], _waypoints(line, places), places)
    _serve_other_stops(sim, vehicles)
    links = sim.line_links[: sim.people["line_links"][0]].copy()
    halts = _distinct_halts(sim.halts[: sim.people["halts"][0]])
    links["stop_count"] = np.bincount(halts["row"], minlength=len(links))
    links["first_stop"] = starts(links["stop_count"])[:-1]
    stops, on = np.zeros(len(halts), r.STOP), links["link"][halts["row"]]
    types = _types_on(sim, on, vehicles)
    stops["s"], stops["dwell"], stops["kind"] = halts["s"], halts["dwell"], sim.types["stops"][types]
    return _Tables(
        walls,
        cells,
        links,
        np.sort(links["link"].astype(np.int64) << 32 | np.arange(len(links))),
        stops,
        np.array([line_number(line.ref) for line in lines], np.uint64),
        _platforms(sim, on, halts["s"], types, _walker(catalog)),
    )


def _waypoints(line: TransitLine, stops: Array) -> Array:
    points = stops if line.points is None else line.points[:, :: line.points.shape[1] - 1]
    step = np.diff(points, axis=0)
    length = np.sqrt(step[:, 0] * step[:, 0] + step[:, 1] * step[:, 1])
    along = np.concatenate([[0.0], np.cumsum(length)])
    if line.points is None:
        return np.column_stack([points, np.zeros_like(points), along]).view(WAYPOINT).ravel()
    counts = np.ceil(length / max(WAYPOINT_STEP, along[-1] / MOST_WAYPOINTS)).astype(np.int64)
    segment, place = expand(counts)
    if not len(segment):
        return np.zeros(0, WAYPOINT)
    share = np.concatenate([[0.0], (place + 0.5) / counts[segment], [1.0]])
    segment = np.concatenate([segment[:1], segment, segment[-1:]])
    at, along = points[segment] + step[segment] * share[:, None], along[segment] + length[segment] * share
    kept = run_starts(along // WAYPOINT_GAP)
    kept[-1] = True
    return np.column_stack([at, step[segment] / length[segment, None], along])[kept].view(WAYPOINT).ravel()


def _types_on(sim: Sim, links: Array, vehicles: dict[str, int]) -> Array:
    """The type that serves the stops on each of some links, or NONE."""
    way_class, flags = sim.lanes["way_class"][links], sim.lanes["flags"][links]
    cases = way_class == r.ROAD, flags & r.LIGHT_RAIL != 0, way_class == r.RAIL
    return np.select(cases, [vehicles[kind] for kind in ("bus", "tram", "train")], r.NONE).astype(np.int64)


def _cells_on(sim: Sim, links: Array, s: Array) -> Array:
    """About which cells some places on lanes are in."""
    first = sim.lanes["first_point"][links]
    along = s / sim.lanes["length"][links] * (sim.lanes["point_count"][links] - 1)
    points = decoded(sim.points[first + along.astype(int)])
    return cells_at(points["x"], points["z"])


def _serve_other_stops(sim: Sim, vehicles: dict[str, int]) -> None:
    """Leads a line with no number to each link whose stops are far from those of the network's lines."""
    links = np.flatnonzero(sim.lanes["stop_count"])
    types, halts = _types_on(sim, links, vehicles), sim.halts[: sim.people["halts"][0]]
    cells = _cells_on(sim, links, sim.stops["s"][sim.lanes["first_stop"][links]])
    served, is_wanted = sim.line_links["link"][halts["row"]], types != r.NONE
    for kind in set(vehicles.values()):
        own = _types_on(sim, served, vehicles) == kind
        near = widened(distinct(_cells_on(sim, served[own], halts["s"][own])), SERVED_CELLS)
        is_wanted &= (types != kind) | ~among(cells, near)
    if is_wanted.any():
        lay_approaches(sim, links[is_wanted], types[is_wanted])


def _distinct_halts(halts: Array) -> Array:
    """Halts in order along their lines, without the second that a map gives for a stop's platform."""
    halts = halts[np.lexsort((halts["s"], halts["row"]))]
    return halts[run_starts(halts["row"]) | (np.diff(halts["s"], prepend=0) > SAME_HALT)]


def _platforms(sim: Sim, links: Array, s: Array, types: Array, walker: int) -> Array:
    """A platform for each distinct halt that a walker can reach."""
    order = np.lexsort((s, sim.lanes["key"][links]))
    order = order[
        (run_starts(links[order]) | (np.diff(s[order], prepend=0) > SAME_HALT)) & (walker != r.NONE)
    ]
    sim.platforms = np.zeros(len(order), p.PLATFORM)
    sim.platforms["link"], sim.platforms["s"], sim.platforms["type"] = links[order], s[order], types[order]
    find_paths(sim, walker)
    return sim.platforms[sim.platforms["path"] != r.NONE]
