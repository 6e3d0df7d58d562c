"""Design vehicles: the sizes of the bodies that the graph leaves room for."""

from attrs import frozen

Size = tuple[float, float]  # length, width

LARGEST_BUS: Size = (18.75, 2.6)  # the law's limits; anything bigger is oversize
WALKERS_WIDTH = 1.8  # two abreast each way


@frozen
class DesignVehicles:
    """The length and width of the largest vehicle on each kind of way."""

    road: Size = (12.0, 2.55)
    light_rail: Size = (10.0, 2.4)
    heavy_rail: Size = (27.0, 3.0)
    water: Size = (20.0, 6.0)
    oversize: Size | None = None  # on roads; apart, so that the lanes that it does not fit stay open to buses
