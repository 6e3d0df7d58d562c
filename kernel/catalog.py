"""What a world can spawn: classes, each with a ring of its own, and the types in their pools."""

from collections.abc import Iterator
from typing import Any, Literal

from attrs import field, frozen

from lanelife.kernel.documents.network import WayClass
from lanelife.kernel.errors import InputError, unknown

__all__ = [
    "PARKED_CLASS",
    "PROP_ROLE",
    "TRAILER_ROLE",
    "AgentClass",
    "AgentType",
    "Catalog",
    "Driver",
    "Ring",
]

PARKED_CLASS = "parked"  # what a car is called, to clients and in traces, while it is parked
CAR_SIZE = (5.6, 2.1)  # the length and width of the largest car; anything bigger is large
TRAILER_ROLE = "towed"  # of the types that never drive by themselves
PROP_ROLE = "prop"  # of the types that are only ever placed


@frozen
class Ring:
    """Where a class lives around an observer, in metres, and how many of it there are."""

    near: float
    far: float
    keep: float
    per_lane_km: float
    max: int
    enabled: bool = True


@frozen
class Driver:
    """Parameters of the Intelligent Driver Model."""

    accel: float = 1.6
    brake: float = 2.8
    gap: float = 2.0
    headway: float = 1.3


@frozen
class AgentClass:
    """A kind of traffic, such as cars or trains: how it moves, on which ways, and its default ring."""

    name: str
    # "drive" and "rail" queue on lanes, and "rail" reverses at the end of the line. "walk" steps aside.
    motion: Literal["drive", "rail", "walk", "fly"]
    ways: WayClass
    ring: Ring
    driver: Driver = Driver()
    driver_key: str = "driver"  # the policy block that patches `driver`: "driver", "rail" or "marine"
    subclasses: tuple[str, ...] = ()  # the only ways that it uses; empty for all
    avoid: tuple[str, ...] = ()  # subclasses that it never uses


@frozen
class AgentType:
    """A model of vehicle or walker within a class: its size, speeds and looks."""

    name: str
    agent_class: str
    role: str
    length: float
    width: float
    height: float
    weight: float = 1.0
    cruise: float | None = None  # the speed that it likes, where the way allows it
    max_speed: float | None = None
    cars: int = 1  # bodies in a consist
    track: Literal["light", "heavy"] | None = None
    stops: Literal["rail", "bus", "ferry"] | None = None  # the kind of station that it serves
    subclasses: tuple[str, ...] = ()  # narrows its class's ways
    colors: tuple[int, ...] = (0xB0B4BA,)  # 0xRRGGBB
    components: dict[str, Any] = field(factory=dict, hash=False)  # merged with its template, for clients
    parked: float | None = None  # its weight among parked cars; with None, a car's own weight
    freight: float = 0.0  # weight that it gains in a city with freight
    trailer: str | None = None  # the type that it tows
    hitch: float | None = None  # metres from its nose to the trailer's; with None, a drawbar behind it


@frozen
class Catalog:
    """All the classes and types of a world. A pose's `agent_class` and `type` are indices into these."""

    classes: tuple[AgentClass, ...]
    types: tuple[AgentType, ...]

    def drives_on_roads(self, kind: AgentType) -> bool:
        return any(
            (each.name, each.motion, each.ways) == (kind.agent_class, "drive", "road")
            for each in self.classes
        )

    def parked_weight(self, kind: AgentType) -> float:
        """A type's weight among parked cars. It is zero for one that no bay could hold."""
        weight = kind.weight * (kind.role == "car") if kind.parked is None else kind.parked
        fits = kind.length <= CAR_SIZE[0] and kind.width <= CAR_SIZE[1] and kind.trailer is None
        return weight if weight and fits and self.drives_on_roads(kind) else 0.0

    def road_problems(self, kind: AgentType) -> Iterator[tuple[str, str]]:
        """What is wrong with a type's `parked` and `trailer`, as pairs of that key and a message."""
        if kind.parked and not self.parked_weight(kind):
            size = "{:g} by {:g} m".format(*CAR_SIZE)
            yield "parked", f"only a type that drives on roads, of up to {size} and with no trailer, can park"
        if kind.trailer is not None:
            towed = {
                each.name for each in self.types if each.agent_class == kind.agent_class and not each.trailer
            }
            if not self.drives_on_roads(kind):
                yield "trailer", "only a type that drives on roads can tow"
            elif kind.trailer not in towed:
                yield (
                    "trailer",
                    unknown("type of its class with no trailer of its own", kind.trailer, sorted(towed)),
                )

    def wanted(self, role: str | None, agent_class: str | None, type: str | None) -> list[bool]:
        """For each type, whether it matches. A name that nothing has is a mistake, not an empty selection."""
        flags = [
            role in (None, each.role)
            and agent_class in (None, each.agent_class)
            and type in (None, each.name)
            for each in self.types
        ]
        if not any(flags):
            for what, name, known in (
                ("role", role, [each.role for each in self.types]),
                ("class", agent_class, [each.name for each in self.classes]),
                ("type", type, [each.name for each in self.types]),
            ):
                if name is not None and name not in known:
                    raise InputError(unknown(what, name, dict.fromkeys(known)))
        return flags
