"""The parts of the city, each with its block of the policy."""

from typing import Annotated, Any

from attrs import evolve, fields, frozen

from lanelife.kernel.documents.schema import key_of, salvage, unstructure
from lanelife.kernel.documents.values import Number, Whole
from lanelife.kernel.errors import Problem


@frozen
class Parked:
    """Cars that stand at kerbs and in car parks."""

    enabled: bool = False
    occupancy: Annotated[float, Number(0, 1)] = 0.7  # of the bays
    far: Annotated[float, Number(20, 1000)] = 200.0  # metres from a client within which they are sent
    turnover: Annotated[float, Number(0, 600)] = 6.0  # cars that may pull in or out, per observer and minute
    tow_seconds: Annotated[float, Number(0, 1e7)] = 600.0  # that a player's car may be left in a lane


@frozen
class People:
    """Walkers who use doors, gather and ride."""

    enabled: bool = False
    stroll_seconds: Annotated[float, Number(1, 86_400)] = (
        90.0  # on a path, before it looks for somewhere to go
    )


@frozen
class Transit:
    """Buses, trams and trains that follow lines."""

    enabled: bool = False
    headway_seconds: Annotated[float, Number(10, 86_400)] = 90.0  # between two that are sent to one stop
    max_trams: Annotated[int, Whole(0, 1000)] = 8  # in a ring


@frozen
class Freight:
    """Lorries and their trailers."""

    enabled: bool = False
    share: Annotated[float, Number(0, 100)] = 1.0  # as times the usual


@frozen
class RoadClasses:
    """Density and a mix of types that follow the road's class and the hour."""

    enabled: bool = False


@frozen
class City:
    """Every part's block. A field's name, in camel case, is its key in a policy patch."""

    parked: Parked = Parked()
    people: People = People()
    transit: Transit = Transit()
    freight: Freight = Freight()
    road_classes: RoadClasses = RoadClasses()

    def switched(self, on: bool) -> "City":
        """The same settings, with every part on or off."""
        return City(**{name: evolve(getattr(self, name), enabled=on) for name in PARTS.values()})

    def patched(self, patch: dict[str, Any]) -> tuple["City", list[Problem]]:
        """Lays a patch's blocks over these. A null leaves a field as it is."""
        blocks = self.as_patch()
        for key, change in patch.items():
            if isinstance(change, dict):
                blocks[key] |= {name: each for name, each in change.items() if each is not None}
            elif change is not None:
                blocks[key] = change
        return salvage(blocks, City)

    def as_patch(self) -> dict[str, Any]:
        return {key: _as_keys(getattr(self, name)) for key, name in PARTS.items()}


PARTS = {key_of(field): field.name for field in fields(City)}


def _as_keys(block: Any) -> dict[str, Any]:
    return {key_of(field): unstructure(getattr(block, field.name)) for field in fields(type(block))}
