"""Puts a network together from a source's features."""

import math

import numpy as np
from attrs import evolve

from lanelife.kernel.documents.network import Area, Building, DrivingSide, Network
from lanelife.server.baking.assembly.controls import make_controls
from lanelife.server.baking.assembly.doors import make_doors
from lanelife.server.baking.assembly.parking import with_parking_where_it_fits
from lanelife.server.baking.assembly.places import make_aerodromes, make_stations
from lanelife.server.baking.assembly.platforms import make_platforms
from lanelife.server.baking.assembly.scenery import make_scenery, sea
from lanelife.server.baking.assembly.transit import make_lines
from lanelife.server.baking.assembly.ways import crop, cut_paths, make_restrictions, make_ways
from lanelife.server.baking.driving_side import driving_side_at, sides_among
from lanelife.server.baking.features import Features, Line
from lanelife.server.baking.geometry.bounds import Box
from lanelife.server.baking.geometry.projection import METRES_PER_DEGREE, LocalFrame, Projection
from lanelife.server.baking.options import BakeOptions
from lanelife.server.baking.tags.controls import DARK_LIGHT
from lanelife.server.baking.tags.places import AIRFIELD
from lanelife.server.baking.tags.ways import Style

# An extract holds whole ferry routes and forests, which may reach far beyond its streets.
_SURROUNDINGS = 2000.0
_MAPPED_LIGHTS = frozenset({"light", "blinker", "flashing_light", DARK_LIGHT})


def extent_of(lines: list[Line]) -> Box:
    """The extent of a map's streets, whose middle is its origin. A saved world needs that to stay put."""
    on_land = [line for line in lines if line.style.way_class != "water" and not line.style.is_for_buses]
    return Box.around(np.concatenate([line.points for line in on_land or lines]))


def select_lines(features: Features, options: BakeOptions) -> list[Line]:
    lines = [line for line in features.lines if line.style.way_class in options.classes]
    if options.area or not lines:
        return crop(lines, options.area) if options.area else lines
    water = [line for line in lines if line.style.way_class == "water"]
    on_land = [line for line in lines if line.style.way_class != "water"]
    if not water:
        return lines
    area = _widened(extent_of(lines), _SURROUNDINGS)
    for line in (line for line in water if not area.holds(line.points).all()):
        features.notes[f"cut waterways {_SURROUNDINGS:,.0f} m beyond the streets"].append(line.id)
    return on_land + crop(water, area)


def _with_sides(lines: list[Line]) -> tuple[DrivingSide, list[Line]]:
    """Finds the map's driving side. Where it spans a border, the roads beyond get a side of their own."""
    sides = sides_among([line.points for line in lines]) or ["right"]
    if len(sides) == 1:
        return sides[0], lines

    def sided(line: Line) -> Line:
        longitude, latitude = line.points[len(line.points) // 2]
        if line.style.way_class != "road" or driving_side_at(latitude, longitude) != sides[1]:
            return line
        return line._replace(style=evolve(line.style, fields={**line.style.fields, "driving_side": sides[1]}))

    return sides[0], list(map(sided, lines))


def _for_side(line: Line, side: DrivingSide | None) -> Line:
    style = line.style
    if style.fields.get("driving_side", side) != "left":
        return line
    return line._replace(style=Style(style.fields | style.on_the_left, style.backwards))


def assemble(features: Features, lines: list[Line], options: BakeOptions, frame: LocalFrame) -> Network:
    side, projection = options.driving_side, frame.projection
    if side is None and frame.on_earth and lines:
        side, lines = _with_sides(lines)
    places = [p for p in features.places if options.area is None or options.area.holds(np.array(p.at))]
    on_ground = [
        _for_side(line, side) if line.style.on_the_left else line
        for line in cut_paths(lines, places)
        if line.style.way_class != "air"
    ]
    ways = make_ways(on_ground, projection, features.notes)
    reversed_ids = {line.id for line in lines if line.style.backwards}
    transit, ways = make_lines(features.routes, ways, reversed_ids, projection, features.notes)
    signals, barriers = make_controls(
        places if "road" in options.classes else [], ways, reversed_ids, projection, features.notes
    )
    runways = [line for line in lines if line.style.way_class == "air"]
    airfields = [place for place in places if place.kind == AIRFIELD and "air" in options.classes]
    turns = features.turns if "road" in options.classes else []
    buildings, areas = _scenery(features, lines, options, projection)
    stations = make_stations(places, projection, options.classes)
    platforms = make_platforms(stations, ways, buildings) if "path" in options.classes else []
    return Network(
        ways=(*with_parking_where_it_fits(ways, buildings), *platforms),
        origin=frame.origin,
        driving_side=side,
        sidewalks=True,
        stations=stations,
        signals=signals,
        aerodromes=make_aerodromes(runways, airfields, projection, features.notes),
        joins="shared-points",
        levels="clearance",
        infer_lights=not any(place.kind in _MAPPED_LIGHTS for place in features.places),
        restrictions=tuple(make_restrictions(turns, ways, projection, features.notes)),
        barriers=barriers,
        buildings=buildings,
        areas=areas,
        doors=make_doors(features.doors, buildings, ways, projection),
        lines=transit,
        projection=projection.definition if frame.on_earth else None,
        attribution="; ".join(features.credits) or None,
    )


def _scenery(
    features: Features, lines: list[Line], options: BakeOptions, projection: Projection
) -> tuple[tuple[Building, ...], tuple[Area, ...]]:
    if not features.shapes and not features.coast:
        return (), ()
    bounds = options.area or features.extent or _widened(extent_of(lines), _SURROUNDINGS)
    return make_scenery(features.shapes + sea(features.coast, bounds), bounds, projection)


def _widened(area: Box, metres: float) -> Box:
    north = metres / METRES_PER_DEGREE
    east = north / math.cos(math.radians(area.centre[1]))
    return Box(area.west - east, area.south - north, area.east + east, area.north + north)
