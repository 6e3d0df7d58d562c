"""Builds the catalog and the default policy from a list of mods."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from attrs import evolve, frozen

from lanelife.kernel.catalog import AgentClass, AgentType, Catalog, Driver, Ring
from lanelife.kernel.documents.network import Network
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.documents.values import Color
from lanelife.kernel.errors import DocumentError, Problem, refuse, shown, unknown
from lanelife.kernel.policy import WORLD_KEYS, City, ClassPatch, Policy, patched_ring, ring_problems
from lanelife.kernel.scenes import AmbientRole, Components, EntityType, Size, lineage, merged, with_template
from lanelife.mods.loading.definitions import Change, Definition, Definitions, edits
from lanelife.mods.loading.manifest import ClassEntry, RoleEntry
from lanelife.mods.loading.reading import LoadedMod, mod_folder
from lanelife.mods.loading.warnings import warnings_for

T = TypeVar("T")
MAX_CLASSES = 32
MAX_TYPES = 4096
DEFAULT_RING = Ring(near=60.0, far=350.0, keep=450.0, per_lane_km=1.0, max=20)
DEFAULT_HEIGHT = 1.5
RESERVED_CLASSES = ("observer", "player", *WORLD_KEYS)  # words of traces and of policy patches
SIZES = ("length", "width", "height")


@frozen(eq=False)
class Content:
    """A world's mods, merged into one catalog and one default policy."""

    mods: tuple[LoadedMod, ...]
    catalog: Catalog
    policy: Policy  # the classes' defaults, under the mods' patches
    types: dict[str, Components]  # of every entity type, whether it has a role or not
    changes: tuple[Change, ...]
    notices: tuple[str, ...]
    allowed_scripts: tuple[str, ...] = ()  # as in a Setup

    def policy_on(self, network: Network, *, city: bool = False) -> Policy:
        """The policy on a network, whose format decides the drivers that the mods' patches start from."""
        policy = Policy.default(self.catalog, network)
        policy = evolve(
            policy, city=City().switched(city), time_of_day=evolve(policy.time_of_day, enabled=city)
        )
        for mod in self.mods:
            policy = policy.patched(mod.manifest.policy, mod.source)
        return policy

    def mod_at(self, path: Path) -> LoadedMod:
        """The mod that was loaded from this folder, manifest or pack."""
        wanted = mod_folder(path).resolve()
        return next((mod for mod in self.mods if mod.path.resolve() == wanted), self.mods[-1])

    @property
    def assets(self) -> dict[str, bytes]:
        return {name: content for mod in self.mods for name, content in mod.assets.items()}


def build_content(mods: list[LoadedMod]) -> Content:
    """Merges mods that are in load order, or raises a DocumentError with every problem."""
    definitions = Definitions.of(mods)
    problems: list[Problem] = []
    classes = _build_each(definitions.section("classes"), _agent_class, problems)
    known = definitions.section("classes")
    roles = _build_each(definitions.section("roles"), lambda each: _role(each, known), problems)
    entries = {name: structure(each.data, EntityType) for name, each in definitions.section("types").items()}
    types = _build_each(definitions.section("types"), lambda each: _inherited(each.name, entries), problems)
    refuse(problems)
    with_role = {
        n: d for n, d in definitions.section("types").items() if types[n].get("ambientRole") is not None
    }
    built = _build_each(with_role, lambda each: _agent_type(each.name, types[each.name], roles), problems)
    refuse(problems)
    catalog = Catalog(tuple(classes.values()), tuple(each for each in built.values() if each))
    _check_size(catalog, mods[-1])
    refuse(
        with_role[each.name].problem(message, "components", "ambientRole", key)
        for each in catalog.types
        for key, message in catalog.road_problems(each)
    )
    catalog, policy, changes = _apply_settings(catalog, mods)
    parents = {entry.extends for entry in entries.values()}
    skipped = [with_role[name] for name, each in built.items() if not each and name not in parents]
    notices = tuple(str(each.problem("skipped, as it has no length or no width")) for each in skipped)
    notices += tuple(warnings_for(mods, catalog))
    return Content(tuple(mods), catalog, policy, types, (*definitions.changes, *changes), notices)


def _build_each(
    definitions: Mapping[str, Definition], build: Callable[[Definition], T], problems: list[Problem]
) -> dict[str, T]:
    built = {}
    for name, definition in definitions.items():
        try:
            built[name] = build(definition)
        except DocumentError as error:
            problems += [definition.problem(problem.message, *problem.place) for problem in error.problems]
    return built


def _missing(data: dict[str, Any], *keys: str) -> list[Problem]:
    return [Problem((key,), "required, but missing") for key in keys if key not in data]


def _agent_class(definition: Definition) -> AgentClass:
    entry = structure(definition.data, ClassEntry)
    ring = patched_ring(DEFAULT_RING, entry.ring or ClassPatch())
    problems = _missing(definition.data, "motion", "ways")
    problems += [problem.under("ring") for problem in ring_problems(ring)]
    if definition.name in RESERVED_CLASSES:
        problems.append(Problem((), "this word is taken; choose another name for the class"))
    if entry.ring and entry.ring.driver:
        problems.append(Problem(("ring", "driver"), "expected this beside `ring`, not inside it"))
    if entry.motion and entry.ways and (entry.motion == "fly") != (entry.ways == "air"):
        problems.append(Problem(("ways",), 'the motion "fly" and the ways "air" go only with each other'))
    refuse(problems)
    assert entry.motion and entry.ways
    return AgentClass(
        name=definition.name,
        motion=entry.motion,
        ways=entry.ways,
        ring=ring,
        driver=Driver(**definition.data.get("driver", {})),
        driver_key=entry.driver_key or "driver",
        subclasses=entry.subclasses or (),
        avoid=entry.avoid or (),
    )


def _role(definition: Definition, classes: Iterable[str]) -> RoleEntry:
    role = structure(definition.data, RoleEntry)
    refuse(_missing(definition.data, "class"))
    if role.agent_class not in set(classes):
        refuse([Problem(("class",), unknown("class", role.agent_class, classes))])
    return role


def _inherited(name: str, entries: Mapping[str, EntityType]) -> Components:
    return dict(merged(*(entries[level].components for level in lineage(name, entries, "type"))))


def _agent_type(name: str, components: Components, roles: Mapping[str, RoleEntry]) -> AgentType | None:
    """Builds the type that spawns from these components, or returns None if it has no size."""
    own = structure(components["ambientRole"], AmbientRole)
    if own.role is None or own.role not in roles:
        message = unknown("role", own.role, roles) if own.role else "required, but missing"
        raise DocumentError([Problem(("components", "ambientRole", "role"), message)])
    role = roles[own.role]
    length, width, height = (getattr(own, key) or _vehicle(components, Size, "spec", key) for key in SIZES)
    if not length or not width:
        return None
    assert role.agent_class
    colors = own.colors or tuple(filter(None, [_vehicle(components, Color, "color")]))
    consist = own.consist and own.consist.length and sum(own.consist.length) // 2
    agent_type = AgentType(
        name=name,
        agent_class=role.agent_class,
        role=own.role,
        length=length,
        width=width,
        height=height or role.height or DEFAULT_HEIGHT,
        weight=next(weight for weight in (own.weight, role.weight, 1.0) if weight is not None),
        cruise=own.cruise,
        max_speed=own.max,
        cars=2 if own.trailer else own.cars or consist or role.cars or 1,
        track=own.track,
        stops=role.stops,
        subclasses=role.subclasses or (),
        components=components,
        parked=own.parked,
        freight=own.freight or 0.0,
        trailer=own.trailer,
        hitch=own.hitch,
    )
    return evolve(agent_type, colors=tuple(int(color[1:], 16) for color in colors)) if colors else agent_type


def _vehicle(components: Components, kind: Any, *keys: str) -> Any:
    """Reads one value of a type's `vehicle` component, most of which only a game uses."""
    value = components.get("vehicle")
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    try:
        return structure(value, kind | None)
    except DocumentError as error:
        raise DocumentError(p.under("components", "vehicle", *keys) for p in error.problems) from None


def _check_size(catalog: Catalog, last: LoadedMod) -> None:
    for what, count, limit in (
        ("classes", catalog.classes, MAX_CLASSES),
        ("types", catalog.types, MAX_TYPES),
    ):
        if len(count) > limit:
            refuse([Problem((), f"the mods have {len(count):,} {what}; the limit is {limit:,}")], last.source)


def _apply_settings(catalog: Catalog, mods: list[LoadedMod]) -> tuple[Catalog, Policy, list[Change]]:
    """Applies each mod's templates and policy patch, in load order."""
    policy = Policy.default(catalog)
    changes, problems = [], []
    for mod in mods:
        for name, template in mod.manifest.templates.items():
            if name not in policy.rings:
                problems.append(
                    Problem(("templates", name), unknown("class", name, policy.rings), mod.source)
                )
            changes.append(Change(mod.name, "sets", f"templates.{name} ({', '.join(map(shown, template))})"))
        catalog = with_templates(catalog, mod.manifest.templates)
        try:
            before, policy = policy, policy.patched(mod.manifest.policy, mod.source)
        except DocumentError as error:
            problems += [problem.under("policy") for problem in error.problems]
            continue
        if policy != before:
            changes.append(
                Change(mod.name, "sets", "policy", tuple(edits(before.as_patch(), policy.as_patch())))
            )
    refuse(problems)
    return catalog, policy, changes


def with_templates(catalog: Catalog, templates: Mapping[str, Components]) -> Catalog:
    """Returns the catalog with each class's template laid over the components of its types."""
    types = (
        evolve(each, components=with_template(each.components, templates[each.agent_class]))
        if each.agent_class in templates
        else each
        for each in catalog.types
    )
    return evolve(catalog, types=tuple(types))
