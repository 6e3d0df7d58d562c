"""Entities' components: how they merge, and the ones that Lanelife reads."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Protocol

from attrs import frozen

from lanelife.kernel.commands import Position
from lanelife.kernel.documents.network import Speed
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.documents.values import Color, Coordinate, Keyword, Number, Whole, positive, read_keyword
from lanelife.kernel.errors import DocumentError, Problem, shown, unknown
from lanelife.kernel.policy import KeepRadius, Multiplier, Radius

Components = dict[str, Any]
MAX_EXTENDS = 64
MAX_CARS = 200
MIN_SIZE, MAX_SIZE = 0.05, 500.0
# A game has components and kinds of renderable of its own, but they may be only so like one of ours.
SPELT_COMPONENTS, COMPONENT_LIKENESS = ("ambientRole", "ambientObserver", "renderable", "audioSource"), 0.9
RENDERABLE_KINDS, KIND_LIKENESS = ("ambient-vehicle", "figure", "gltf", "primitive"), 0.75

Size = Annotated[float, Number(MIN_SIZE, MAX_SIZE)]
Weight = Annotated[float, Number(0, 1e6)]
Cars = Annotated[int, Whole(1, MAX_CARS)]


@frozen
class Transform:
    """Where an entity is, and how it is turned and scaled."""

    pos: tuple[Coordinate, Coordinate, Coordinate] | None = None
    rot: tuple[float, float, float, float] | None = None
    scale: float | Position | None = None
    teleport: Any = None


@frozen
class AmbientObserver:
    """Makes an entity an observer, with its own radii and density."""

    radius: Radius | None = None
    despawn_radius: KeepRadius | None = None
    density: Multiplier | None = None

    def problems(self) -> Iterator[Problem]:
        return despawn_problems(self.radius, self.despawn_radius)


def despawn_problems(radius: float | None, despawn_radius: float | None) -> Iterator[Problem]:
    if radius and despawn_radius and despawn_radius <= radius:
        yield Problem(("despawnRadius",), f"expected more than radius ({radius:g}), got {despawn_radius:g}")


@frozen
class Visual:
    """Names the parts of a glTF model that a viewer turns or paints."""

    wheel_nodes: tuple[str, ...] = ()
    front_wheel_nodes: tuple[str, ...] = ()
    paint_material: str | None = None
    wheel_radius: Annotated[float, positive(MAX_SIZE)] | None = None
    wheelbase: Annotated[float, positive(MAX_SIZE)] | None = None
    rotors: tuple[Any, ...] = ()
    gear_nodes: tuple[str, ...] = ()


@frozen
class ConsistCar:
    """A type of car that a train may have."""

    type: str
    weight: Weight = 1.0
    colors: tuple[Color, ...] = ()


@frozen
class Consist:
    """How a train is made up of cars."""

    length: tuple[Cars, Cars] | None = None
    units: tuple[Cars, Cars] = (1, 1)
    block: tuple[Cars, Cars] = (1, 1)
    cars: tuple[ConsistCar, ...] = ()


@frozen
class AmbientRole:
    """Makes a type spawn as traffic, with its size, speeds and colours.

    Every field is optional here, since a type may inherit it.
    """

    role: Keyword | None = None
    length: Size | None = None
    width: Size | None = None
    height: Size | None = None
    cruise: Speed | None = None
    max: Speed | None = None
    weight: Weight | None = None
    cars: Cars | None = None
    colors: tuple[Color, ...] | None = None
    visual: Visual | None = None
    track: Literal["light", "heavy"] | None = None
    consist: Consist | None = None
    parked: Weight | None = None
    freight: Weight | None = None
    trailer: str | None = None
    hitch: Size | None = None

    def problems(self) -> Iterator[Problem]:
        if self.colors == ():
            yield Problem(("colors",), "expected at least one colour")


CHECKED: dict[str, Any] = {
    "transform": Transform,
    "ambientObserver": AmbientObserver,
    "ambientRole": AmbientRole,
}
# Keywords that clients and the loader compare as they stand.
KEYWORDS = (("renderable", "kind"), ("vehicle", "kind"), ("ambientRole", "role"))


def read_components(data: Any) -> Components:
    """Reads components as plain data. Ours are checked, and custom ones pass."""
    components = structure(data, Components)
    problems: list[Problem] = []
    for name, value in components.items():
        if name in CHECKED:
            try:
                structure(value, CHECKED[name] | None)
            except DocumentError as error:
                problems += [problem.under(name) for problem in error.problems]
        elif close := _misspelt(name, SPELT_COMPONENTS, COMPONENT_LIKENESS):
            problems.append(Problem((name,), unknown("component", name, close)))
    for name, key in KEYWORDS:
        if isinstance(component := components.get(name), dict) and isinstance(component.get(key), str):
            component[key] = read_keyword(component[key])
    match components.get("renderable"):
        case {"kind": str(kind)} if close := _misspelt(kind, RENDERABLE_KINDS, KIND_LIKENESS):
            problems.append(Problem(("renderable", "kind"), unknown("value", kind, close)))
    if problems:
        raise DocumentError(problems, partial=components)
    return components


def _misspelt(word: str, known: tuple[str, ...], likeness: float) -> list[str]:
    ours = {} if word in known else {each.lower(): each for each in known}
    return [ours[close] for close in get_close_matches(word.strip().lower(), ours, 1, likeness)]


CheckedComponents = Annotated[Components, read_components]


def merged(*layers: Any) -> Any:
    """Merges layers of plain data, later over earlier.

    Objects merge key by key; lists, scalars and null replace.
    """
    result = layers[0]
    for layer in layers[1:]:
        if isinstance(result, dict) and isinstance(layer, dict):
            result = result | {key: merged(result.get(key), value) for key, value in layer.items()}
        else:
            result = layer
    return result


class Extending(Protocol):
    """A prefab or a type, which may extend another."""

    @property
    def extends(self) -> str | None: ...


def lineage(name: str, definitions: Mapping[str, Extending], what: str) -> list[str]:
    """`name` and all that it extends, the oldest first. A problem is placed at `extends`."""
    chain = [name]
    while (parent := definitions[chain[-1]].extends) is not None:
        if parent in chain:
            message = "a cycle: " + " extends ".join(map(shown, [*chain, parent]))
        elif parent not in definitions:
            message = unknown(what, parent, definitions)
        elif len(chain) > MAX_EXTENDS:
            message = f"more than {MAX_EXTENDS} levels of `extends`"
        else:
            chain.append(parent)
            continue
        raise DocumentError([Problem(("extends",), message)])
    return chain[::-1]


def with_template(components: Components, template: Components) -> Components:
    """Merges a scene's template over a type's components.

    A template's renderable replaces the type's own, and of its transform only the scale counts.
    """
    added = {name: value for name, value in template.items() if name != "transform"}
    if (scale := (template.get("transform") or {}).get("scale")) is not None:
        added["transform"] = {"scale": scale}
    kept = {name: value for name, value in components.items() if name != "renderable" or name not in added}
    return dict(merged(kept, added))
