"""The part of a tick that tends people and transit. It sees only those that have just thought."""

from lanelife.kernel.agents import draws
from lanelife.kernel.agents.draws import mixed
from lanelife.kernel.agents.people_records import NO_ERRAND, WAITING
from lanelife.kernel.agents.state import DRIVE, FLY, RAIL, WALK, Sim, jit
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.people.boarding import exchange
from lanelife.kernel.people.doors import let_out, look_round
from lanelife.kernel.people.errands import go_on
from lanelife.kernel.people.platforms import gather
from lanelife.kernel.population.sight import ring_of, squared_range
from lanelife.kernel.population.vacancies import ring_around
from lanelife.kernel.transit.dispatch import send_vehicle, top_up_trams
from lanelife.kernel.transit.service import keep_to_line

VISIT_SECONDS = 2  # between two visits to a platform
SENDING_VISITS = 4  # in a row, at which a vehicle that is due may start
FILLING_TRIES = 6
TRAM_TURNS = 5  # of an observer's turns to spawn, for each that may start a tram


@jit.inner
def tend_people(sim: Sim) -> None:
    people, clock = sim.people, sim.clock
    for row in range(people.callers):
        _tend(sim, sim.callers[row])
    people.callers, period = 0, VISIT_SECONDS * clock.rate
    seed = mixed(clock.seed, clock.tick << 8 | draws.QUEUE)
    for row in range(-clock.tick % period, len(sim.platforms), period):
        platform = sim.platforms[row]
        if ring_around(sim, people.walkers, platform.x, platform.z) != NONE:
            if people.has_errands:
                gather(sim, platform, mixed(seed, row))
            phase = (clock.tick + sim.lanes[platform.link].link_key) % people.headway_ticks
            if people.has_lines and phase < SENDING_VISITS * period:
                send_vehicle(sim, platform, mixed(seed, ~row))
    # These are the observers whose turn to spawn comes next.
    for row in range(-clock.tick % clock.spawn_every, len(sim.observers), clock.spawn_every):
        own = mixed(mixed(seed, 0), sim.observers[row].id)
        if people.has_errands and len(sim.walls):
            let_out(sim, row, own)
        if people.has_lines and (clock.tick + row) // clock.spawn_every % TRAM_TURNS == 0:
            top_up_trams(sim, row, own)


@jit.inner
def fill_new_rings(sim: Sim) -> None:
    """Gives those who have just joined their trams, and people at the stops."""
    people = sim.people
    for row in range(len(sim.observers) * people.on):
        observer = sim.observers[row]
        if not observer.fresh:
            continue
        seed = mixed(mixed(sim.clock.seed, observer.id), sim.clock.tick << 8 | draws.QUEUE)
        for attempt in range(FILLING_TRIES * people.max_trams * people.has_lines):
            top_up_trams(sim, row, mixed(seed, attempt))
        for index in range(len(sim.platforms) * people.has_errands):
            platform, far = sim.platforms[index], ring_of(sim, row, people.walkers).far
            for attempt in range(
                FILLING_TRIES if squared_range(observer, platform.x, platform.z) < far * far else 0
            ):
                gather(sim, platform, mixed(mixed(seed, index), attempt))


@jit.inner
def _tend(sim: Sim, slot: int) -> None:
    agent, people = sim.agents[slot], sim.people
    if agent.kind == FLY and agent.errand:
        go_on(sim, slot)
    elif agent.kind == WALK and agent.errand == WAITING:
        if not agent.dwell_ticks and sim.clock.tick >= agent.dwell_until:
            agent.errand = NO_ERRAND
    elif agent.kind == WALK and people.has_errands and agent.agent_class == people.walkers:
        look_round(sim, slot)
    elif agent.kind in (DRIVE, RAIL) and sim.types[agent.type].stops:
        agent.errand *= people.has_errands
        if people.has_errands:
            exchange(sim, slot)
        if people.has_lines:
            keep_to_line(sim, slot)
    else:
        agent.errand = NO_ERRAND
