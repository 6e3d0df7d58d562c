"""Has cars pull in to the short-stay bays round each observer, and out of them."""

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import draw, mixed
from lanelife.kernel.agents.state import Sim, jit
from lanelife.kernel.graph.records import NONE, PARALLEL
from lanelife.kernel.jit import Row
from lanelife.kernel.parking.bays import PITCHES, list_kerb_bays
from lanelife.kernel.parking.clearance import HALF_WIDTH, has_room_to_steer
from lanelife.kernel.parking.occupants import agent_for, has_car, may_change, record_change
from lanelife.kernel.population.census import count_in_rings
from lanelife.kernel.population.placing import admit, has_room, suits
from lanelife.kernel.population.vacancies import make_room, ring_around
from lanelife.kernel.traffic.bays import driver_for, send_to_bay
from lanelife.kernel.traffic.lane_changes import SHORTEST_MOVE, begin_shift
from lanelife.kernel.traffic.obstacles import look_ticks

REACH = 150.0  # metres from an observer
OUT_FIRST = 0.3  # of the tries. A car can nearly always pull out, but seldom is one placed to pull in
SHORTEST_STAY = 60  # seconds
SPACING = 4.0


@jit.inner
def turn_over(sim: Sim, bodies: int) -> None:
    """Gives a try to the observers whose turn it is. The first `bodies` of `sim.body_spots` are filed."""
    clock, every = sim.clock, max(sim.parking.turnover_looks, len(sim.observers))  # so one try at most
    look, rest = divmod(clock.tick, look_ticks(sim))
    for row in range(look % every, len(sim.observers) if rest == 0 else 0, every):
        observer = sim.observers[row]
        seed = mixed(mixed(clock.seed, observer.id), clock.tick << 8 | draws.BAY)
        count = list_kerb_bays(
            sim, (observer.x - REACH, observer.z - REACH, observer.x + REACH, observer.z + REACH)
        )
        first, out_first = int(draw(seed, draws.SPOT, 0) * count), draw(seed, draws.SPOT, 1) < OUT_FIRST
        for turn in range(2 * count):
            bay, pulls_out = sim.bays[(first + turn) % count], (turn < count) == out_first
            if bay.is_short_stay and has_car(sim, bay) == pulls_out and _moves(sim, bay, bodies):
                break


@jit.inner
def _moves(sim: Sim, bay: Row, bodies: int) -> bool:
    """Has a bay's car pull out, or a car pull in to an empty bay, if that can be done now."""
    if not may_change(sim, bay) or sim.clock.tick - bay.since_tick < SHORTEST_STAY * sim.clock.rate:
        return False
    driver = NONE if bay.car else driver_for(sim, bay)
    if (ring_around(sim, sim.types[bay.type].agent_class, bay.x, bay.z) if bay.car else driver) == NONE:
        return False
    if not (has_room_to_steer(sim, bay) and _is_undisturbed(sim, bay, bodies)):
        return False
    return _pull_out(sim, bay) if bay.car else send_to_bay(sim, driver, bay)


@jit.inner
def _is_undisturbed(sim: Sim, bay: Row, bodies: int) -> bool:
    """Whether no player, car that one has left, or prop is where a car would steer."""
    for spots, count, longest in (
        (sim.body_spots, bodies, 2 * PITCHES[PARALLEL]),
        (sim.prop_spots, len(sim.prop_spots), sim.clock.longest_prop),
    ):
        for row in range(count):
            x, z = spots[row].x - bay.x, spots[row].z - bay.z
            along, across = abs(x * bay.dx + z * bay.dz), abs(z * bay.dx - x * bay.dz)
            if along < 1.5 * PITCHES[PARALLEL] + longest / 2 and across < HALF_WIDTH + longest / 4:
                return False
    return True


@jit.inner
def _pull_out(sim: Sim, bay: Row) -> bool:
    nose = bay.s + bay.along + sim.types[bay.type].length / 2
    if not (
        suits(sim, bay.type, sim.lanes[bay.lane], True) and has_room(sim, bay.type, bay.lane, nose, SPACING)
    ):
        return False
    if not make_room(sim, bay.type, bay.x, bay.z, mixed(sim.clock.seed, sim.clock.tick << 8 | draws.BAY)):
        return False
    slot = agent_for(sim, bay)
    if not admit(sim, slot, bay.lane, nose, 0.0):
        return False
    begin_shift(sim.agents[slot], bay.aside, 0.0, SHORTEST_MOVE)
    count_in_rings(sim, slot, 1)
    bay.car = 0
    record_change(sim, bay)
    return True
