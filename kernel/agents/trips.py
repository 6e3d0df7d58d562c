"""Ends routed trips, and adds them to the demand's tally."""

from lanelife.kernel.agents.guidance_records import FIRST_GUIDE
from lanelife.kernel.agents.itineraries import cost_on_itinerary
from lanelife.kernel.agents.lines import cost_on_line
from lanelife.kernel.agents.state import ARRIVED_TRIP, NO_TRIP, Sim, jit
from lanelife.kernel.graph.records import EXIT, NONE
from lanelife.kernel.jit import Row


@jit.inner
def end_trip(sim: Sim, agent: Row, left_the_map: bool) -> None:
    """Tallies an agent's trip as finished or abandoned.

    One that ends anywhere but at its destination earns nothing, so all its time is delay.
    """
    if not NO_TRIP < agent.trip < ARRIVED_TRIP:
        return
    tally = sim.tally
    tally.on_road -= 1
    for entry in sim.entries:
        entry.on_road -= entry.key == agent.trip_entry
    tally.metres += agent.odometer
    if left_the_map and (agent.goal == NONE or cost_to_goal(sim, agent, sim.legs[agent.last_leg].lane) == 0):
        tally.trips += 1
        tally.travel_ticks += sim.clock.tick - agent.spawned_tick
        tally.free_seconds += agent.trip_seconds
    else:
        tally.abandoned += 1
        tally.stranded += tally.cut_off
    agent.trip = NO_TRIP


@jit.inner
def reach_goal(sim: Sim, agent: Row) -> None:
    """Clears the goal of an agent that has reached it.

    A trip to an exit lasts until the car is off the map; any other ends here, and the car roams on.
    """
    agent.goal = NONE
    if agent.trip != NO_TRIP and not sim.lanes[sim.legs[agent.first_leg].lane].flags & EXIT:
        end_trip(sim, agent, True)
        agent.trip = ARRIVED_TRIP


@jit.inner
def cost_to_goal(sim: Sim, agent: Row, index: int) -> float:
    """The seconds from the start of a lane to an agent's goal."""
    if agent.goal >= FIRST_GUIDE:
        return cost_on_itinerary(sim, agent, index)
    if agent.goal < NONE:
        return cost_on_line(sim, agent, index)
    return sim.costs[agent.goal * len(sim.lanes) + index]
