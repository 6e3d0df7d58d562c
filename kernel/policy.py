"""How busy a world is and how its agents drive, and the patches that change that."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal, TypeVar

from attrs import Factory, asdict, evolve, field, fields, frozen

from lanelife.kernel.catalog import PARKED_CLASS, Catalog, Driver, Ring
from lanelife.kernel.city import PARTS, City
from lanelife.kernel.commands import AddObserver, SetRing
from lanelife.kernel.documents.network import Network
from lanelife.kernel.documents.schema import key_of, salvage, structure
from lanelife.kernel.documents.values import Number, Whole, positive
from lanelife.kernel.errors import Problem, refuse, unknown
from lanelife.kernel.road_classes import DENSITY_BY_HOUR, FREIGHT_BY_HOUR, Curve
from lanelife.kernel.weather import WeatherPatch, WeatherPolicy

__all__ = [
    "WORLD_KEYS",
    "City",
    "ClassPatch",
    "DriverPatch",
    "Policy",
    "observer_rings",
    "patched_ring",
    "ring_problems",
]


T = TypeVar("T")
MAX_RADIUS = 20_000.0
MAX_AGENTS = 2_000_000
MAX_SECONDS = 1e7
HOURS_PER_DAY, NOON, REAL_DAY = 24.0, 12.0, 86_400.0
NEAR_SHARE = 0.2  # of a radius that is given alone
MAX_DERIVED_NEAR = 60.0
KEEP_FACTOR = 1.3
CITY_SWITCH = "city"
_NO_CITY = City().as_patch()
RADIUS_CLASS = "car"  # the class that a bare `radius` is about
CAPPED_FIELDS = ("enabled", "far", "keep", "per_lane_km", "max")  # those that a capped ring may lower
DRIVER_KEYS = ("driver", "rail", "marine")
BRISK_DRIVER = Driver(accel=2.5, brake=3.0, gap=2.0, headway=1.0)  # a queue of these leaves at a real rate

Radius = Annotated[float, positive(MAX_RADIUS)]
KeepRadius = Annotated[float, positive(2 * MAX_RADIUS)]
Density = Annotated[float, Number(0, 1000)]
Multiplier = Annotated[float, Number(0, 100)]
Hour = Annotated[float, Number(0, HOURS_PER_DAY)]
Seconds = Annotated[float, Number(1, MAX_SECONDS)]
Tier = Literal["minimum", "low", "medium", "balanced", "high", "ultra"]

TIER_CLASSES = ("car", "pedestrian", "train", "aircraft")
TIERS: dict[Tier, tuple[tuple[int, int, int, int], float]] = {  # caps, and the cars' radius
    "minimum": ((24, 8, 0, 0), 250.0),
    "low": ((48, 16, 0, 1), 350.0),
    "medium": ((96, 32, 1, 1), 450.0),
    "balanced": ((160, 48, 1, 2), 600.0),
    "high": ((240, 80, 2, 3), 800.0),
    "ultra": ((320, 120, 2, 4), 1000.0),
}


@frozen
class DayCurve:
    """The world's clock, and a multiplier on density by hour.

    That is linear between `points`, and wraps round at midnight. With the clock off it is always noon.
    """

    start_hour: float = NOON
    day_seconds: float = REAL_DAY
    points: tuple[tuple[float, float], ...] = ()
    enabled: bool = Factory(lambda day: day.is_set, takes_self=True)  # a save from 0.1.0 lacks it

    @property
    def is_set(self) -> bool:
        return (self.start_hour, self.day_seconds, self.points) != (NOON, REAL_DAY, ())


@frozen
class DriverPatch:
    """Changes to a class's driver parameters. None leaves one as it is."""

    accel: Annotated[float, Number(0.01, 20)] | None = None
    brake: Annotated[float, Number(0.05, 20)] | None = None
    gap: Annotated[float, Number(0.1, 200)] | None = None
    headway: Annotated[float, Number(0.1, 60)] | None = None


@frozen
class ClassPatch:
    """Changes to a class's ring and driver. None leaves a field as it is."""

    enabled: bool | None = None
    near: Annotated[float, Number(0, MAX_RADIUS)] | None = None
    far: Radius | None = None
    keep: KeepRadius | None = None
    per_lane_km: Density | None = None
    max: Annotated[int, Whole(0, MAX_AGENTS)] | None = None
    driver: DriverPatch | None = None


@frozen
class _DayPatch:
    enabled: bool | None = None
    hour: Hour | None = None  # as the patch is applied
    start_hour: Hour | None = None
    day_seconds: Seconds | None = None
    points: tuple[tuple[Hour, Multiplier], ...] | None = None

    def problems(self) -> Iterator[Problem]:
        if self.hour is not None and self.start_hour is not None:
            yield Problem((), "expected one of hour and startHour")
        for index, (before, after) in enumerate(pairwise(self.points or ()), start=1):
            if before and after and after[0] <= before[0]:
                yield Problem(("points", index), f"expected an hour after {before[0]:g}, got {after[0]:g}")


@frozen
class _WorldPatch:
    spawn_every_ticks: Annotated[int, Whole(1, 100_000)] | None = None
    spawn_budget: Annotated[int, Whole(0, 10_000)] | None = None
    forward_cone_cos: Annotated[float, Number(-1, 1)] | None = None
    forward_cone_reach: Annotated[float, Number(0, MAX_RADIUS)] | None = None
    stuck_seconds: Seconds | None = None
    deadlock_seconds: Seconds | None = None
    max_agents: Annotated[int, Whole(0, MAX_AGENTS)] | None = None
    time_of_day: _DayPatch | None = None
    weather: WeatherPatch | None = None
    tier: Tier | None = None
    driver: DriverPatch | None = None
    rail: DriverPatch | None = None
    marine: DriverPatch | None = None


WORLD_KEYS = tuple(key_of(field) for field in fields(_WorldPatch))


@frozen
class Policy:
    """A world's rings, drivers, caps and time-outs.

    The dicts are by class name, in the catalog's order. An aircraft ring's `max` is the number aloft.
    """

    rings: dict[str, Ring]
    drivers: dict[str, Driver]
    driver_keys: dict[str, str]  # which of DRIVER_KEYS patches each class
    spawn_every_ticks: int = 6
    spawn_budget: int = 4
    forward_cone_cos: float = 0.82
    forward_cone_reach: float = 150.0
    stuck_seconds: float = 90.0
    deadlock_seconds: float = 20.0
    max_agents: int = 250_000
    time_of_day: DayCurve = DayCurve()
    weather: WeatherPolicy = field(factory=WeatherPolicy)
    city: City = field(factory=City)

    @classmethod
    def default(cls, catalog: Catalog, network: Network | None = None) -> "Policy":
        """The classes' own settings. On a network of ours, one with Molen's driver gets a brisker one."""
        usual = {} if network is None or network.is_molens else {Driver(): BRISK_DRIVER}
        return cls(
            rings={each.name: each.ring for each in catalog.classes},
            drivers={
                each.name: usual.get(each.driver, each.driver) if each.motion == "drive" else each.driver
                for each in catalog.classes
            },
            driver_keys={each.name: each.driver_key for each in catalog.classes},
        )

    def patched(self, patch: Any, source: str = "policy", seconds: float = 0.0) -> "Policy":
        """Apply an `ambient.policy` payload, `seconds` after the world began, or raise a DocumentError.

        A tier, and the switch of the whole city, go under the other keys.
        """
        general, by_class, problems = self._read(patch)
        city, more = self._patched_city(patch if isinstance(patch, dict) else {})
        problems += more
        policy = _overlaid(self, general, skip=("time_of_day", "weather", "tier", *DRIVER_KEYS))
        rings = _at_tier(self.rings, general.tier) if general.tier else dict(self.rings)
        drivers = {
            name: _overlaid(driver, getattr(general, self.driver_keys[name]))
            for name, driver in self.drivers.items()
        }
        for name, change in by_class.items():
            rings[name] = patched_ring(rings[name], change)
            drivers[name] = _overlaid(drivers[name], change.driver)
            problems += [problem.under(name) for problem in ring_problems(rings[name])]
        refuse(problems, source)
        day, weather = self.time_of_day, _overlaid(self.weather, general.weather)
        if CITY_SWITCH in self.city_keys and patch.get(CITY_SWITCH) is not None:
            day = evolve(day, enabled=structure(patch[CITY_SWITCH], bool) or day.is_set)
        day = _patched_day(day, general.time_of_day or _DayPatch(), seconds)
        return evolve(policy, rings=rings, drivers=drivers, time_of_day=day, weather=weather, city=city)

    @property
    def city_keys(self) -> list[str]:
        """The keys of a patch that are about the city. A mod's class of the same name comes first."""
        return [key for key in (CITY_SWITCH, *PARTS) if key not in self.rings]

    def _patched_city(self, patch: dict[str, Any]) -> tuple[City, list[Problem]]:
        blocks = {key: patch[key] for key in self.city_keys if key in patch}
        switch, problems = salvage({CITY_SWITCH: blocks.pop(CITY_SWITCH, None)}, dict[str, bool | None])
        on = switch.get(CITY_SWITCH)
        city, more = (self.city if on is None else self.city.switched(on)).patched(blocks)
        return city, problems + more

    def _read(self, patch: Any) -> tuple[_WorldPatch, dict[str, ClassPatch], list[Problem]]:
        if not isinstance(patch, dict):
            return _WorldPatch(), {}, [Problem((), 'expected an object, such as {"car": {"max": 300}}')]
        general, problems = salvage({key: patch[key] for key in patch if key in WORLD_KEYS}, _WorldPatch)
        classes = {key: patch[key] for key in patch if key in self.rings}
        by_class, more = salvage(classes, dict[str, ClassPatch])
        known = [*self.rings, *WORLD_KEYS, *self.city_keys]
        strays = [key for key in patch if key not in known][: len(known)]
        return general, by_class, problems + more + [Problem((k,), unknown("key", k, known)) for k in strays]

    def as_patch(self) -> dict[str, Any]:
        """A patch that turns any policy over the same classes into this one."""
        patch = {key: value for key, value in _as_keys(self).items() if key in WORLD_KEYS}
        patch["timeOfDay"] = _as_keys(self.time_of_day) | {"points": list(map(list, self.time_of_day.points))}
        patch |= self.city.as_patch()
        patch["weather"] = _as_keys(self.weather)
        for name, ring in self.rings.items():
            patch[name] = _as_keys(ring) | {"driver": _as_keys(self.drivers[name])}
        return patch

    def as_stored(self) -> dict[str, Any]:
        """The patch that a keyframe holds, which leaves out the parts of the city that nobody has touched."""
        patch, untouched = self.as_patch(), _NO_CITY | {"weather": _as_keys(WeatherPolicy())}
        if self.time_of_day.enabled == self.time_of_day.is_set:
            del patch["timeOfDay"]["enabled"]
        return {key: value for key, value in patch.items() if value != untouched.get(key)}

    def without_city(self) -> "Policy":
        """This policy with all that `as_stored` may leave out at its default."""
        return evolve(self, city=City(), time_of_day=DayCurve(), weather=WeatherPolicy())

    def for_catalog(self, catalog: Catalog) -> "Policy":
        """This policy over another catalog's classes. New ones start at their defaults."""
        fresh = Policy.default(catalog)
        return evolve(
            self,
            rings={name: self.rings.get(name, ring) for name, ring in fresh.rings.items()},
            drivers={name: self.drivers.get(name, driver) for name, driver in fresh.drivers.items()},
            driver_keys=fresh.driver_keys,
        )

    def hour_at(self, seconds: float) -> float:
        day = self.time_of_day
        if not day.enabled:
            return NOON
        return (day.start_hour + seconds / day.day_seconds * HOURS_PER_DAY) % HOURS_PER_DAY

    @property
    def has_parked_cars(self) -> bool:
        return self.city.parked.enabled and PARKED_CLASS not in self.rings

    @property
    def density_curve(self) -> Curve:
        """The points that density follows through the day: the policy's own, or else a city's."""
        usual = DENSITY_BY_HOUR if self.city.road_classes.enabled else ()
        return (self.time_of_day.points or usual) if self.time_of_day.enabled else ()

    def density_at(self, seconds: float) -> float:
        """The multiplier on every ring's density, this long after the world began."""
        return _at_hour(self.density_curve, self.hour_at(seconds))

    def freight_at(self, seconds: float) -> float:
        """The multiplier on the weights of freight."""
        curve = FREIGHT_BY_HOUR if self.city.road_classes.enabled else ()
        return self.city.freight.enabled * self.city.freight.share * _at_hour(curve, self.hour_at(seconds))


def _at_hour(points: Curve, hour: float) -> float:
    if not points:
        return 1.0
    yesterday = (points[-1][0] - HOURS_PER_DAY, points[-1][1])
    tomorrow = (points[0][0] + HOURS_PER_DAY, points[0][1])
    spans = pairwise((yesterday, *points, tomorrow))
    (start, low), (end, high) = next(span for span in spans if span[0][0] <= hour < span[1][0])
    return low + (high - low) * (hour - start) / (end - start)


def _patched_day(day: DayCurve, patch: _DayPatch, seconds: float) -> DayCurve:
    """Applies a patch to the clock. One that changes anything starts it, unless it says otherwise."""
    patched = _overlaid(day, patch, skip=("hour",))
    if patch.hour is not None:
        start = (patch.hour - seconds / patched.day_seconds * HOURS_PER_DAY) % HOURS_PER_DAY
        patched = evolve(patched, start_hour=start)
    starts = patch.enabled is None and (patch.hour is not None or patched != day)
    return evolve(patched, enabled=True) if starts else patched


def observer_rings(policy: Policy, observer: AddObserver | SetRing) -> dict[str, Ring]:
    """One observer's rings, by class. Its `density` multiplier is not folded in."""
    if observer.radius is None and observer.despawn_radius is None and not observer.policy:
        return policy.rings
    shared = [key for key in observer.policy if key in (*WORLD_KEYS, *policy.city_keys) and key != "tier"]
    shared += [name for name, own in observer.policy.items() if isinstance(own, dict) and "driver" in own]
    refuse((Problem((key,), "an observer can change only its own rings") for key in shared), "policy")
    radii = radius_patch(observer.radius, observer.despawn_radius)
    if not observer.capped:
        return policy.patched(radii, "observer").patched(observer.policy).rings
    # Without `near`, no later policy can contradict the patch, so it cannot stand in the way of one.
    patch = {
        key: own | {"near": None} if isinstance(own, dict) else own for key, own in observer.policy.items()
    }
    rings = policy.patched(radii, "observer").patched(patch).rings
    return {name: _capped(ring, policy.rings[name]) for name, ring in rings.items()}


def _capped(ring: Ring, cap: Ring) -> Ring:
    lower = {name: min(getattr(ring, name), getattr(cap, name)) for name in CAPPED_FIELDS}
    return patched_ring(cap, ClassPatch(**lower))


def radius_patch(radius: float | None, despawn_radius: float | None) -> dict[str, Any]:
    """The patch that a `radius` and a `despawnRadius` stand for."""
    ring = {}
    if radius is not None:
        ring = {
            "near": min(MAX_DERIVED_NEAR, NEAR_SHARE * radius),
            "far": radius,
            "keep": KEEP_FACTOR * radius,
        }
    if despawn_radius is not None:
        ring["keep"] = despawn_radius
    return {RADIUS_CLASS: ring} if ring else {}


def patched_ring(ring: Ring, change: ClassPatch) -> Ring:
    """Applies a patch to a ring. Radii that the patch leaves out make way for those that it gives."""
    ring = _overlaid(ring, change, skip=("driver",))
    if change.far is None and change.keep is not None and ring.keep < ring.far:
        ring = evolve(ring, far=ring.keep / KEEP_FACTOR)
    if change.keep is None and change.far is not None and ring.keep <= ring.far:
        ring = evolve(ring, keep=KEEP_FACTOR * ring.far)
    if change.near is None and ring.near >= ring.far:
        ring = evolve(ring, near=NEAR_SHARE * ring.far)
    return ring


def ring_problems(ring: Ring) -> Iterator[Problem]:
    if ring.near >= ring.far:
        yield Problem(("near",), f"expected less than far ({ring.far:g}), got {ring.near:g}")
    if ring.keep < ring.far:
        yield Problem(("keep",), f"expected at least far ({ring.far:g}), got {ring.keep:g}")


def _at_tier(rings: dict[str, Ring], tier: Tier) -> dict[str, Ring]:
    caps, radius = TIERS[tier]
    cap_of = dict(zip(TIER_CLASSES, caps, strict=True))
    rings = {name: evolve(ring, max=cap_of.get(name, ring.max)) for name, ring in rings.items()}
    if RADIUS_CLASS in rings:
        radii = structure(radius_patch(radius, None)[RADIUS_CLASS], ClassPatch)
        rings[RADIUS_CLASS] = patched_ring(rings[RADIUS_CLASS], radii)
    return rings


def _overlaid(base: T, patch: Any, skip: tuple[str, ...] = ()) -> T:
    given = asdict(patch, recurse=False) if patch else {}
    changes = {name: value for name, value in given.items() if value is not None and name not in skip}
    return evolve(base, **changes)  # type: ignore[misc]


def _as_keys(obj: Any) -> dict[str, Any]:
    return {key_of(field): getattr(obj, field.name) for field in fields(type(obj))}
