"""How a city's traffic follows the class of road and the hour. The figures are usual ones, not a survey's."""

Curve = tuple[tuple[float, float], ...]  # of hours and multipliers

# By subclass: the density of cars and the share of freight, each as times the usual.
_ROAD_CLASSES = {
    "motorway": (1.6, 2.5),
    "trunk": (1.6, 2.0),
    "primary": (1.5, 1.2),
    "secondary": (1.3, 0.8),
    "tertiary": (1.0, 0.5),
    "unclassified": (0.6, 0.25),
    "residential": (0.5, 0.1),
    "living_street": (0.5, 0.0),
    "service": (0.5, 0.1),
}
DENSEST = max(density for density, _ in _ROAD_CLASSES.values())
# Cars a lane-km. From the first to the second the main roads fill, and traffic spreads to the side streets.
FREE_FLOW, SATURATED = 14.0, 28.0
SATURATED_FREIGHT = 0.3  # of the usual share, since hauliers keep out of jams

DENSITY_BY_HOUR: Curve = (
    *((0, 0.35), (3, 0.2), (5, 0.3), (8, 1.3), (10, 1.0)),
    *((15, 1.0), (17, 1.3), (19, 0.9), (22, 0.55)),
)
FREIGHT_BY_HOUR: Curve = ((0, 1.2), (4, 2.5), (8, 0.8), (10, 1.0), (15, 1.0), (17, 0.5), (21, 0.5))


def road_class(subclass: str) -> tuple[float, float]:
    return _ROAD_CLASSES.get(subclass.removesuffix("_link"), (1.0, 1.0))


def contrast_at(per_lane_km: float) -> float:
    """How much of the classes' difference in density is left at a mean density, from 1 down to 0."""
    return min(max((SATURATED - per_lane_km) / (SATURATED - FREE_FLOW), 0.0), 1.0)
