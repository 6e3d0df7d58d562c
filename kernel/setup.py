"""Everything that a World starts from, and how a scene or a bare network becomes that."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from lanelife.kernel.catalog import PARKED_CLASS, Catalog
from lanelife.kernel.commands import AddObserver, Position
from lanelife.kernel.documents.demand import Demand
from lanelife.kernel.documents.network import Network, Point
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.errors import DocumentError, Problem, refuse, unknown
from lanelife.kernel.graph.ways.adjustments import adjustments
from lanelife.kernel.graph.ways.busiest import busiest_place, nearest_street
from lanelife.kernel.policy import Policy, radius_patch
from lanelife.kernel.scenes import Components, Scene
from lanelife.kernel.scenes.components import AmbientObserver, Transform
from lanelife.kernel.scenes.scene import DEFAULT_SALT, DEFAULT_TICK_RATE, Ambient

__all__ = [
    "ModIdentity",
    "Setup",
    "busiest_place",
    "network_notices",
    "scene_policy",
    "setup_from_network",
    "setup_from_scene",
    "starting_observer",
]


HEADING_DIGITS = 9  # atan2's last bits differ between processors


@frozen
class Placement:
    """Where a scene's entity stands, and which way it faces."""

    pos: Position
    heading: float = 0.0


@frozen
class ModIdentity:
    """Which mod, at which version and content, a world was made with."""

    name: str
    version: str
    digest: str  # of its files' contents
    path: str  # its folder, or the file of a bare pack
    scripted: bool = False


@frozen(eq=False)
class Setup:
    """Everything that a World starts from: its network, catalog, policy, seed and observers."""

    name: str
    network: Network  # with its driving side resolved
    catalog: Catalog
    policy: Policy  # which enables only the classes that run
    seed: int | str = 0
    seed_salt: str = DEFAULT_SALT
    tick_rate: int = DEFAULT_TICK_RATE
    observers: tuple[AddObserver, ...] = ()  # with ids 0, -1, -2 and so on
    entities: dict[str, Placement] = field(factory=dict)
    demand: Demand | None = None
    interventions: tuple[dict[str, Any], ...] = ()  # as in documents
    # The rest is for hosts.
    mods: tuple[ModIdentity, ...] = ()  # in load order
    mod_policy: dict[str, Any] = field(factory=dict, repr=False)  # as the mods alone have it, for reloads
    templates: dict[str, Components] = field(factory=dict)  # the scene's, by class; already in the catalog
    assets: dict[str, bytes] = field(factory=dict, repr=False)  # by the name that components give them
    notices: tuple[str, ...] = ()
    allowed_scripts: tuple[
        str, ...
    ] = ()  # mods' folders and content hashes, by the user's word; never stored


def network_notices(network: Network, source: str) -> tuple[str, ...]:
    """Which fields of a network's ways a world will change or not use."""
    return tuple(f"{source}: {problem}" for problem in adjustments(network, network.ways))


def setup_from_network(network: Network, catalog: Catalog, *, name: str = "world") -> Setup:
    """The Setup of a bare network: every class at its default policy, and no observer."""
    network = evolve(network, driving_side=network.driving_side or "right")
    return Setup(
        network.name or name,
        network,
        catalog,
        Policy.default(catalog, network),
        notices=network_notices(network, name),
    )


def setup_from_scene(
    scene: Scene,
    network: Network,
    catalog: Catalog,
    policy: Policy,
    types: Mapping[str, Components],
    source: str = "",
) -> Setup:
    """The Setup of a scene.

    `policy` is from `scene_policy`, and `types` are the packs' components by type.
    """
    components = [scene.entity_components(entity, types) for entity in scene.entities]
    placements = [_placement(each) for each in components]
    ids = [entity.id for entity in scene.entities]
    named = [] if scene.ambient.observer is None else [ids.index(scene.ambient.observer)]
    marked = [index for index, each in enumerate(components) if each.get("ambientObserver") is not None]
    observers: list[AddObserver] = []
    problems: list[Problem] = []
    for index in dict.fromkeys(named + marked):
        try:
            observers.append(_observer(-len(observers), components[index], placements[index]))
        except DocumentError as error:
            problems += [problem.under("entities", index, "components") for problem in error.problems]
    drivers = [each.name for each in catalog.classes if (each.motion, each.ways) == ("drive", "road")]
    if scene.demand and scene.demand.agent_class not in drivers:
        problems.append(Problem(("demand", "class"), unknown("class", scene.demand.agent_class, drivers)))
    refuse(problems, source)
    foreign = scene.foreign_parts(types)
    unused = (f"{source}: Lanelife does not use this scene's {', '.join(foreign)}",) if foreign else ()
    return Setup(
        name=scene.name,
        network=evolve(network, driving_side=network.driving_side or scene.ambient.driving_side),
        catalog=catalog,
        policy=policy,
        seed=_seed(scene.seed),
        seed_salt=scene.ambient.seed_salt,
        tick_rate=scene.tick_rate,
        observers=tuple(observers),
        entities={name: place for name, place in zip(ids, placements, strict=True) if name and place},
        demand=scene.demand,
        interventions=scene.interventions,
        notices=unused + network_notices(network, f"{source}: its network"),
    )


def _seed(seed: int | float | str) -> int | str:
    if isinstance(seed, float):
        return int(seed) if seed.is_integer() and abs(seed) < np.iinfo(np.int64).max else repr(seed)
    return seed


def _placement(components: Components) -> Placement | None:
    transform = structure(components.get("transform") or {}, Transform)
    if transform.pos is None:
        return None
    x, y, z, w = transform.rot or (0.0, 0.0, 0.0, 1.0)
    # Where the rotation takes +Z, seen from above. It need not be of unit length.
    heading = math.atan2(2 * (x * z + w * y), w * w + z * z - x * x - y * y)
    return Placement(transform.pos, round(heading, HEADING_DIGITS))


def _observer(number: int, components: Components, place: Placement | None) -> AddObserver:
    if place is None:
        raise DocumentError([Problem(("transform", "pos"), "required on an observer, but missing")])
    own = structure(components.get("ambientObserver") or {}, AmbientObserver)
    density = 1.0 if own.density is None else own.density
    return AddObserver(number, place.pos, place.heading, own.radius, own.despawn_radius, density)


def scene_policy(ambient: Ambient, catalog: Catalog, base: Policy, also: Collection[str] = ()) -> Policy:
    """The policy `base`, patched by a scene's ambient block.

    The classes in `also` run even if it does not list them.
    """
    problems = list(_unknown_classes(ambient, list(base.rings)))
    patch: dict[str, Any] = {PARKED_CLASS: {"enabled": True}} if PARKED_CLASS in ambient.classes else {}
    for each in catalog.classes:
        patch[each.name] = {"enabled": each.name in ambient.classes or each.name in also}
        if (density := ambient.density.get(each.name)) is not None:
            patch[each.name] |= {"max": round(density)} if each.motion == "fly" else {"perLaneKm": density}
    # The scene's own check reports radii that contradict each other.
    radii = {} if any(ambient.problems()) else radius_patch(ambient.radius, ambient.despawn_radius)
    try:
        policy = base.patched(patch).patched(radii).patched(ambient.policy)
    except DocumentError as error:
        problems += [Problem(("policy", *problem.place), problem.message) for problem in error.problems]
    refuse(problem.under("ambient") for problem in problems)
    return policy


def _unknown_classes(ambient: Ambient, known: list[str]) -> Iterator[Problem]:
    uses: list[tuple[tuple[str | int, ...], str]] = [
        *((("classes", index), name) for index, name in enumerate(ambient.classes) if name != PARKED_CLASS),
        *((("density", name), name) for name in ambient.density),
        *((("templates", name), name) for name in ambient.templates),
    ]
    for place, name in uses:
        if name is not None and name not in known:
            yield Problem(place, unknown("class", name, known))


def starting_observer(network: Network, near: Point | None = None) -> AddObserver:
    """Observer 0, on the street that is nearest to a place, or else to where the network is busiest."""
    if not network.ways:
        return AddObserver(0, (0.0, 0.0, 0.0))
    return AddObserver(0, nearest_street(network.ways, near or busiest_place(network)[0]))
