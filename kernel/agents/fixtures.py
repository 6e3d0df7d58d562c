"""Reads the fixtures: the parts of lanes that props block, and that zones slow."""

from lanelife.kernel.agents.state import FAR, Sim, jit

MANY_PROPS = 400


@jit.inner
def has_many_props(sim: Sim) -> bool:
    """Whether traffic must save on detours, each of which costs as much as moving hundreds of cars."""
    return len(sim.prop_spots) > MANY_PROPS


@jit.inner
def fixtures_of(sim: Sim, lane: int) -> tuple[int, int]:
    """A lane's range of `sim.fixtures`."""
    count = sim.lane_heads[lane].fixture_count
    first = sim.lane_states[lane].first_fixture if count else 0
    return first, first + count


@jit.inner
def prop_box(
    sim: Sim, lane: int, start: float, end: float, reach: float
) -> tuple[float, float, float, float]:
    """The start, end, left and right of the props on part of a lane, up to a gap of `reach`.

    It may be empty.
    """
    first, last, left, right = FAR, -FAR, FAR, -FAR
    first_row, end_row = fixtures_of(sim, lane)
    for row in range(first_row, end_row):
        prop = sim.fixtures[row]
        if prop.start >= end or (first < last and prop.start > last + reach):
            break
        if prop.limit == 0 and prop.end > start:
            first, last = min(first, prop.start), max(last, prop.end)
            left, right = min(left, prop.left), max(right, prop.right)
    return first, last, left, right


@jit.inner
def has_prop(sim: Sim, lane: int, start: float, end: float) -> bool:
    return prop_box(sim, lane, start, end, 0.0)[0] < FAR


@jit.inner
def is_walled(sim: Sim, lane: int) -> bool:
    """Whether props leave no way along a lane. Every turn asks, so the answers are packed to stay cached."""
    return lane >> 3 < len(sim.walled) and sim.walled[lane >> 3] >> (lane & 7) & 1 != 0


@jit.inner
def add_found(sim: Sim, lane: int, start: float, end: float, left: float, right: float, source: int) -> None:
    """Adds part of a lane to `sim.found`. It counts on when that is full, so the caller can make room."""
    count = sim.clock.found
    if count < len(sim.found):
        found = sim.found[count]
        found.lane, found.start, found.end, found.source = lane, start, end, source
        found.left, found.right = left, right
    sim.clock.found += 1
