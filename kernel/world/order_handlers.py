"""The handlers of a game's orders to agents. One that raises CommandError has changed nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import singledispatch

import numpy as np

from lanelife.kernel import commands as c
from lanelife.kernel.agents import guidance_records as g
from lanelife.kernel.agents import state
from lanelife.kernel.arrays import Array
from lanelife.kernel.engine.orders import CLEAR, set_orders
from lanelife.kernel.errors import CommandError
from lanelife.kernel.graph.records import NONE
from lanelife.kernel.world import guides
from lanelife.kernel.world.core import Core

_TASKS: dict[type, int] = {c.Chase: g.CHASE, c.Flee: g.FLEE, c.Board: g.BOARD}


@contextmanager
def naming(core: Core, agent: int | None, count: int = 1) -> Iterator[None]:
    """Gives what is made in the block the ids from `agent` on, if a command has chosen that."""
    if agent is None:
        yield
        return
    clock = core.sim.clock
    if agent <= clock["last_named"].item() and (core.slots_of(agent + np.arange(count)) != NONE).any():
        raise CommandError(f"there is an agent {agent} already")
    next_id, clock["next_id"] = clock["next_id"].item(), agent
    try:
        yield
        clock["last_named"] = max(clock["last_named"].item(), agent + count - 1)
    finally:
        clock["next_id"] = next_id


def _slots(core: Core, ids: Array) -> Array:
    """The agents with these ids that move by themselves, once each. A train's car stands for its train."""
    agents, slots = core.sim.agents, core.slots_of(ids)
    slots = slots[slots != NONE]
    slots = np.unique(np.where(agents["kind"][slots] == state.CARRIAGE, agents["lead"][slots], slots))
    return slots[agents["kind"][slots] <= state.FLY]


def _motions(core: Core, slots: Array | int) -> Array:
    return core.sim.classes["motion"][core.sim.agents["agent_class"][slots]]


def _guided(core: Core, ids: Array) -> Array:
    rows = guides.rows_of(core.sim, _slots(core, ids))
    return rows[rows != NONE]


@singledispatch
def obey(command: c.Order, core: Core) -> None:
    """Applies a checked order."""
    raise CommandError(f"a world has no use for the command {command.name}")


@obey.register
def _mark(command: c.MarkAgents, core: Core) -> None:
    settings = {state.KEPT: command.keep, state.BEACON: command.beacon, state.RECKLESS: command.ignore_rules}
    given, taken = (sum(bit for bit, on in settings.items() if on is each) for each in (True, False))
    set_orders(core.sim, slots := _slots(core, command.agents), given, taken)
    if command.keep is not None:
        core.belongings.note(command.mod if command.keep else "", core.sim.agents["id"][slots].tolist())


@obey.register
def _send(command: c.SendAgents, core: Core) -> None:
    sim, slots, points = core.sim, _slots(core, command.agents), command.points
    points = np.insert(points, 1, np.nan, axis=1) if points.shape[1] == len("xz") else points.copy()
    slots = slots[_motions(core, slots) != state.FLY]
    rows = guides.rows_of(sim, slots).tolist()
    is_new = [row == NONE or not guides.has_waypoints(sim, row, points, command.loop) for row in rows]
    if any(is_new):
        guides.send_through(sim, slots[is_new], np.ascontiguousarray(points), command.loop)


@obey.register
def _aim(command: c.Chase | c.Flee | c.Board, core: Core) -> None:
    sim, task, slots = core.sim, _TASKS[type(command)], _slots(core, command.agents)
    target = int(core.slots_of(np.array([command.target]))[0])
    if task == g.BOARD and target != NONE and _motions(core, target) not in (state.DRIVE, state.RAIL):
        raise CommandError(f"agent {command.target} is not a vehicle that a walker can board")
    motions = _motions(core, slots)
    slots = slots[(motions == state.WALK if task == g.BOARD else motions != state.FLY) & (slots != target)]
    rows = guides.rows_of(sim, slots)
    had = sim.guides[rows[rows != NONE]]
    is_same = (had["task"] == task) & (had["target"] == command.target)
    if task == g.BOARD:
        is_same |= (had["stage"] == g.ABOARD) & (had["vehicle"] == command.target)
    slots = np.setdiff1d(slots, had["slot"][is_same])
    if not len(slots):
        return
    rows = guides.give_task(sim, slots, task)
    is_body = target != NONE and sim.agents["kind"][target] == state.BODY
    sim.guides["target"][rows], sim.guides["target_slot"][rows] = command.target, target
    sim.guides["target_owner"][rows] = sim.agents["owner"][target] if is_body else 0
    if task == g.BOARD:  # one who was told to stand and wait would never get there
        sim.agents["steered_speed"][slots[sim.agents["steered_speed"][slots] == 0]] = CLEAR
        _get_out(core, rows)


def _get_out(core: Core, rows: Array) -> None:
    stages = core.sim.guides["stage"]
    stages[rows[stages[rows] == g.ABOARD]] = g.GETTING_OUT


@obey.register
def _alight(command: c.Alight, core: Core) -> None:
    rows, tasks = _guided(core, command.agents), core.sim.guides["task"]
    tasks[rows[tasks[rows] == g.BOARD]] = g.NO_TASK
    _get_out(core, rows)


@obey.register
def _roam(command: c.Roam, core: Core) -> None:
    sim, slots = core.sim, _slots(core, command.agents)
    rows = guides.rows_of(sim, slots)
    sim.guides["task"][rows[rows != NONE]], sim.guides["due_tick"][rows[rows != NONE]] = g.NO_TASK, 0
    sim.agents["goal"][slots[(rows == NONE) & (sim.agents["trip"][slots] == state.NO_TRIP)]] = NONE
