"""The handler of each command. One that raises CommandError has changed nothing."""

from functools import singledispatch
from typing import Any

import numpy as np

from lanelife.kernel import commands as c
from lanelife.kernel.agents import state
from lanelife.kernel.agents.parking_records import FIRST_BAY_KEY
from lanelife.kernel.commands import (
    ApplyInterventions,
    Intervention,
    ModCommand,
    ModsChanged,
    SetModState,
    parts_of,
)
from lanelife.kernel.engine import orders
from lanelife.kernel.engine.bodies import direction, give_body, move_observers
from lanelife.kernel.errors import CommandError, unknown
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.views import Event
from lanelife.kernel.world.core import Core
from lanelife.kernel.world.game_handlers import play
from lanelife.kernel.world.order_handlers import naming, obey
from lanelife.kernel.world.parked import take_from_bay
from lanelife.kernel.world.reading import checked_type, heading_of, touching
from lanelife.kernel.world.steering import Steering, steer
from lanelife.kernel.world.street_handlers import act, end_loans

MAX_ZONES = 1000
MOLEN_OBSERVER = 0
ROOM_ROUND_A_BODY = 3.0
HARD_BRAKING, LONGEST_STOP = 6.0, 100.0  # of a car that comes up behind a new body


@singledispatch
def apply(command: c.Command, core: Core) -> Any:
    """Applies a checked command, and returns its result."""
    raise CommandError(f"a world has no use for the command {command.name}")


def _slot(core: Core, agent: int) -> int:
    """The slot of an agent that a command is to act on. A parked car gets one."""
    slot = int(core.slots_of(np.array([agent]))[0])
    if slot == NONE and (slot := take_from_bay(core, agent)) == NONE:
        raise CommandError(f"there is no agent {agent}")
    row = core.sim.agents[slot]
    if row["kind"] == state.BODY:
        raise CommandError(f"agent {agent} is a player's body")
    return int(row["lead"]) if row["kind"] == state.CARRIAGE else slot


def _drop_body(core: Core, row: int) -> None:
    observer = core.sim.observers[row]
    if observer["body"] != NONE:
        orders.remove_slots(core.sim, np.array([observer["body"]], np.int64), state.COMMANDED)
        observer["body"] = NONE


def _leave_body(core: Core, row: int) -> None:
    """Takes an observer's body away. A car that came from a bay stays where it is."""
    observer = core.sim.observers[row]
    if observer["body"] != NONE and core.sim.agents["id"][observer["body"]] >= FIRST_BAY_KEY:
        act(c.ReleaseBody(int(observer["id"]), park=True), core)
    _drop_body(core, row)


@apply.register
def _add_observer(command: c.AddObserver, core: Core) -> None:
    core.observers.add(command, core.policy)


@apply.register
def _set_ring(command: c.SetRing, core: Core) -> None:
    core.observers.set_ring(command, core.policy)


@apply.register
def _rest_rings(command: c.RestRings, core: Core) -> None:
    core.observers.rest(command.resting, core.policy)


@apply.register
def _remove_observer(command: c.RemoveObserver, core: Core) -> None:
    _leave_body(core, core.observers.row(command.observer))
    end_loans(core, command.observer)
    core.observers.remove(command.observer)
    core.game.forget(command.observer)


@apply.register
def _move_observers(command: c.MoveObservers, core: Core) -> None:
    move_observers(core.sim, command.poses)


@apply.register
def _set_body(command: c.SetBody, core: Core) -> int | None:
    sim, row = core.sim, core.observers.row(command.observer)
    kind = NONE if command.type is None else checked_type(core.catalog, command)
    if command.type is None:
        _leave_body(core, row)
        return None
    _drop_body(core, row)
    slot = give_body(sim, row, kind, NONE)
    if slot == NONE:
        raise CommandError("the world is full")
    pose = core.observers.poses(slice(row, row + 1))
    x, y, z = command.pos or (float(pose["x"][0]), float(pose["y"][0]), float(pose["z"][0]))
    pose["body_x"], pose["body_y"], pose["body_z"], pose["body_heading"] = x, y, z, command.heading
    move_observers(sim, pose)
    size = core.catalog.types[kind]
    near = touching(core, (x, y, z), command.heading, size.length + 2 * LONGEST_STOP, size.width)
    dx, dz = x - near["x"], z - near["z"]
    gap = np.sqrt(dx * dx + dz * dz) - (size.length + sim.types["length"][near["type"]]) / 2
    ahead_x, ahead_z = direction(float(command.heading))
    stop = near["speed"] * near["speed"] / (2 * HARD_BRAKING) * (dx * ahead_x + dz * ahead_z > 0)
    under = near["slot"][gap < ROOM_ROUND_A_BODY + stop]
    under = under[np.isin(sim.agents["kind"][under], (state.DRIVE, state.WALK))]
    under = under[sim.agents["orders"][under] & state.KEPT == 0]  # or any player could remove one
    orders.remove_slots(sim, under.astype(np.int64), state.COMMANDED)
    return int(sim.agents["id"][slot])


@apply.register
def _take_over(command: c.TakeOver, core: Core) -> int:
    row, slot = core.observers.row(command.observer), _slot(core, command.agent)
    agent = core.sim.agents[slot]
    is_parked = agent["kind"] == state.LOOSE and agent["flags"] & state.PARKED
    is_on_errand = agent["kind"] == state.FLY and agent["errand"]
    if agent["kind"] not in (state.DRIVE, state.WALK) and not (is_parked or is_on_errand):
        raise CommandError(f"agent {command.agent} is not one that a player can drive or walk")
    if agent["next_carriage"] != NONE:
        raise CommandError(f"agent {command.agent} has a trailer, which a player cannot tow")
    if is_parked:
        agent["flags"] = 0  # or it might be the oldest, and make way for the body that is left
    _leave_body(core, row)
    give_body(core.sim, row, int(agent["type"]), slot)
    agent["pivot_at"], agent["slope"] = heading_of(agent["dx"], agent["dz"]), 0.0
    return command.agent


@apply.register
def _set_observer(command: c.SetObserver, core: Core) -> None:
    present = MOLEN_OBSERVER in core.observers.requests
    if command.clear:
        if present:
            _remove_observer(c.RemoveObserver(MOLEN_OBSERVER), core)
        return
    if command.entity is not None:
        if command.entity not in core.setup.entities:
            raise CommandError(unknown("entity", command.entity, list(core.setup.entities)))
        pos, heading = core.setup.entities[command.entity].pos, core.setup.entities[command.entity].heading
    elif command.pos is not None:
        pos, heading = command.pos, heading_of(*(command.forward or (0.0, 1.0)))
    else:
        raise CommandError("ambient.observer: expected one of clear, entity and pos")
    if present:
        core.observers.move(MOLEN_OBSERVER, pos, heading)
    else:
        core.observers.add(c.AddObserver(MOLEN_OBSERVER, pos, heading), core.policy)


@apply.register
def _set_policy(command: c.SetPolicy, core: Core) -> None:
    seconds = core.sim.clock["tick"].item() / core.setup.tick_rate
    core.set_policy(core.policy.patched(command.patch, seconds=seconds))


@apply.register
def _spawn(command: c.SpawnAgent, core: Core) -> int:
    kind = checked_type(core.catalog, command)
    sim, is_full = core.sim, core.sim.clock["alive"][0] >= core.policy.max_agents and not command.keep
    facing = (0.0, 0.0) if command.heading is None else direction(command.heading)
    any_lane = command.heading is None or command.keep
    with naming(core, command.agent, core.catalog.types[kind].cars):
        slot = NONE if is_full else orders.spawn_at(sim, kind, *command.at, *facing, command.speed, any_lane)
    if slot != NONE:
        sim.agents["orders"][slot] = state.KEPT * command.keep
        core.belongings.note(command.mod if command.keep else "", [agent := int(sim.agents["id"][slot])])
        return agent
    if command.agent is None:
        reach = f"within {orders.SPAWN_REACH:g} m of {list(command.at)}"
        raise CommandError(
            "the world is at its cap" if is_full else f"no lane {reach} has room for {command.type}"
        )
    core.game.events.append(Event("remove", sim.clock["tick"].item(), command.agent, command.type, "no_room"))
    return command.agent


@apply.register
def _remove(command: c.RemoveAgent, core: Core) -> None:
    slot = core.fixtures.remove_prop(command.agent)
    slot = _slot(core, command.agent) if slot == NONE else slot
    orders.remove_slots(core.sim, np.array([slot]), state.COMMANDED)
    core.belongings.note("", [command.agent])


@apply.register
def _despawn_all(command: c.DespawnAll, core: Core) -> int:
    agents = core.sim.agents[: core.sim.clock["slots"][0]]
    chosen = (agents["kind"] > state.FREE) & (agents["kind"] <= state.FLY)
    if command.agent_class is not None:
        names = list(core.policy.rings)
        if command.agent_class not in names:
            raise CommandError(unknown("class", command.agent_class, names))
        chosen &= agents["agent_class"] == names.index(command.agent_class)
    orders.remove_slots(core.sim, np.flatnonzero(chosen), state.COMMANDED)
    return int(chosen.sum())


@apply.register
def _steer(command: c.SteerAgents, core: Core) -> None:
    ids, given = command.agents, (command.speed, command.kerb, command.destination, command.give_way)
    steer(Steering(ids, core.slots_of(ids), np.arange(len(ids)), *given), core)


@apply.register
def _set_zone(command: c.SetQuietZone, core: Core) -> None:
    zones = {name: zone for name, zone in core.zones.items() if name != command.zone}
    if command.radius:
        zones[command.zone] = [*command.at, command.radius]
    if len(zones) > MAX_ZONES:
        raise CommandError(f"a world holds at most {MAX_ZONES} zones")
    core.set_zones(zones)


@apply.register
def _hand_over(command: c.NetworkEdit | c.SetCatalog, core: Core) -> dict[str, Any] | None:
    return core.take(core.prepare(command))


@apply.register
def _intervene(command: Intervention | ApplyInterventions, core: Core) -> dict[str, Any]:
    with core.watching_controls():
        return core.overlay.apply(parts_of(command))


@apply.register
def _record_mod(command: SetModState | ModCommand | ModsChanged, core: Core) -> None:
    core.mod_states.apply(command)
    if isinstance(command, ModsChanged):
        core.game.keep_mods(mods := {each.partition(" ")[0] for each in command.mods})
        core.read_notes()
        core.game_zones.keep_mods(mods)
        _give_up(core, core.belongings.keep_mods(mods))


def _give_up(core: Core, ids: list[int]) -> None:
    """Removes the props of mods that have gone, and gives the agents that they kept back to the traffic."""
    for prop in ids:
        if prop in core.fixtures.props:
            _remove(c.RemoveAgent(prop), core)
    if ids:
        agents = np.array(ids, np.int64)
        for order in (c.MarkAgents(agents, False, False, False), c.Alight(agents), c.Roam(agents)):
            obey(order, core)
        _steer(c.SteerAgents(agents, np.full(len(ids), np.nan), kerb=False, give_way=False), core)


apply.register(c.GameCommand, play)
apply.register(c.Order, obey)
apply.register(c.StreetCommand, act)
