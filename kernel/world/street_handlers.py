"""The handlers of props, zones, held lights and lent agents.

One that raises CommandError has changed nothing.
"""

import math
from functools import singledispatch
from typing import Any

import numpy as np

from lanelife.kernel import commands as c
from lanelife.kernel.agents import state
from lanelife.kernel.engine import fixtures, loose
from lanelife.kernel.engine.bodies import direction
from lanelife.kernel.engine.orders import remove_slots
from lanelife.kernel.engine.queries import nearest_lane
from lanelife.kernel.errors import CommandError, shown_place
from lanelife.kernel.graph import records as r
from lanelife.kernel.views import Event
from lanelife.kernel.world.core import Core
from lanelife.kernel.world.order_handlers import naming
from lanelife.kernel.world.parked import take_from_bay
from lanelife.kernel.world.reading import checked_type, heading_of, slot_of

MAX_PROPS = 10_000
ON_A_WAY = 5.0  # metres from a lane, within which a prop takes its height
MOST_IN_THE_WAY = 256
MAX_LENT, MAX_PARKED = 4, 3  # for each player
MAX_PARKED_IN_ALL = 1000  # since players come and go, and their cars stay
SLACK_SECONDS = 1.0  # of travel that a lent agent may save up, for reports that come in a burst
SAME_LEVEL = 2.5


@singledispatch
def act(command: c.StreetCommand, core: Core) -> Any:
    """Applies a checked command, and returns its result."""
    raise CommandError(f"a world has no use for the command {command.name}")


@act.register
def _place(command: c.PlaceProp, core: Core) -> int:
    sim, kind = core.sim, checked_type(core.catalog, command)
    if len(core.fixtures.props) >= MAX_PROPS and command.agent is None:
        raise CommandError(f"a world holds at most {MAX_PROPS:,} props")
    x, z = command.at[0], command.at[-1]
    y = command.at[1] if len(command.at) == len("xyz") else _height_at(core, x, z)
    with naming(core, command.agent):
        slot = _put_prop(core, kind, (x, y, z), command.heading)
    if slot != r.NONE:
        core.belongings.note(command.mod, [agent := int(sim.agents["id"][slot])])
        return agent
    if command.agent is None:
        raise CommandError(
            f"the world is full, or a train or a kept agent is in the way at {shown_place((x, z))}"
        )
    core.game.events.append(Event("remove", sim.clock["tick"].item(), command.agent, command.type, "no_room"))
    return command.agent


def _put_prop(core: Core, kind: int, pos: c.Position, heading: float) -> int:
    """Returns the new prop's slot, or NONE if there is no room for it."""
    sim = core.sim
    if (
        len(core.fixtures.props) >= MAX_PROPS
        or (slot := fixtures.new_prop(sim, kind, *pos, *direction(heading))) == r.NONE
    ):
        return r.NONE
    blocked, under = core.fixtures.blocked_by(slot), np.empty(MOST_IN_THE_WAY, np.int64)
    under = under[: fixtures.find_in_the_way(sim, slot, blocked, under)]
    has_room = not (
        len(under) and ((sim.agents["kind"][under] == state.RAIL) | _is_kept(sim.agents[under])).any()
    )
    fixtures.finish_prop(sim, slot, has_room)
    if not has_room:
        return r.NONE
    remove_slots(sim, under, state.COMMANDED)
    core.fixtures.add_prop(slot, blocked)
    fixtures.replan_round(sim, blocked)
    return slot


def _is_kept(agents: Any) -> Any:
    return agents["orders"] & state.KEPT != 0


def _height_at(core: Core, x: float, z: float) -> float:
    sim = core.sim
    for way_class in (r.ROAD, r.PATH, r.RAIL):
        lane, s, _ = nearest_lane(sim, way_class, r.NONE, x, z, 0.0, 0.0, ON_A_WAY)
        if lane != r.NONE:
            points = r.points_of(sim.lanes[lane], sim.points)
            return round(float(np.interp(s, points["s"], points["y"])), 2)
    return 0.0 if math.isnan(ground := _ground_at(core, x, z)) else ground


def _ground_at(core: Core, x: float, z: float) -> float:
    for part in core.road_network.edited.parts:
        if ground := part.network.ground:
            column, row = (x - ground.corner[0]) / ground.spacing, (z - ground.corner[1]) / ground.spacing
            if 0 <= row < ground.heights.shape[0] - 1 and 0 <= column < ground.heights.shape[1] - 1:
                cell = ground.heights[int(row) :, int(column) :][:2, :2].astype(np.float64)
                near, far = cell[:, 0] + (cell[:, 1] - cell[:, 0]) * (column % 1)
                return round(float(near + (far - near) * (row % 1)), 2)
    return math.nan


@act.register
def _add_zone(command: c.AddZone, core: Core) -> None:
    core.read_notes()
    core.game.events.extend(core.game_zones.add(command))


@act.register
def _remove_zone(command: c.RemoveZone, core: Core) -> None:
    core.read_notes()
    core.game_zones.remove((command.mod, command.zone))


@act.register
def _hold_lights(command: c.HoldLights, core: Core) -> None:
    core.light_holds.hold(command, core.road_network.graph)
    core.revision += 1


@act.register
def _release(command: c.ReleaseBody, core: Core) -> str:
    observer = core.sim.observers[core.observers.row(command.observer)]
    if (slot := int(observer["body"])) == r.NONE:
        raise CommandError("there is no body to release")
    observer["body"] = r.NONE
    return _let_go(core, slot, command.park)


def _let_go(core: Core, slot: int, parks: bool) -> str:
    """Hands an agent back. If it stays standing, the oldest that was left so may have to go."""
    sim = core.sim
    if loose.let_go(sim, slot, parks):
        return "traffic"
    agents = sim.agents[: sim.clock["slots"][0]]
    left = np.flatnonzero(agents["kind"] == state.LOOSE)
    left = left[(agents["flags"][left] & state.PARKED != 0) & (left != slot)]
    left = left[np.argsort(-agents["moved_tick"][left], kind="stable")]
    oldest = left[agents["owner"][left] == agents["owner"][slot]][MAX_PARKED - 1 :]
    remove_slots(sim, oldest if len(oldest) else left[MAX_PARKED_IN_ALL - 1 :], state.COMMANDED)
    return "parked"


def _loans(core: Core, observer: int) -> dict[int, int]:
    """The slots of the agents that are lent to an observer, by id."""
    ids, slots = (np.fromiter(each, np.int64, len(core.lent)) for each in (core.lent, core.lent.values()))
    agents = core.sim.agents[slots]
    is_lent = (agents["id"] == ids) & (agents["kind"] == state.LOOSE) & (agents["flags"] & state.PARKED == 0)
    core.lent = dict(zip(ids[is_lent].tolist(), slots[is_lent].tolist(), strict=True))
    own = is_lent & (agents["owner"] == observer)
    return dict(sorted(zip(ids[own].tolist(), slots[own].tolist(), strict=True)))


def end_loans(core: Core, observer: int) -> None:
    for slot in _loans(core, observer).values() if core.lent else ():
        loose.let_go(core.sim, slot, False)


def _lent_slot(core: Core, command: c.MoveAgent | c.AttachAgent) -> int:
    slot = core.lent.get(command.agent, 0)
    found = core.sim.agents[slot][["id", "kind", "owner"]].item()
    if (
        found != (command.agent, state.LOOSE, command.observer)
        or core.sim.agents["flags"][slot] & state.PARKED
    ):
        raise CommandError(f"agent {command.agent} is not lent to this player")
    return slot


@act.register
def _detach(command: c.DetachAgent, core: Core) -> dict[str, Any]:
    core.observers.row(command.observer)
    if len(_loans(core, command.observer)) >= MAX_LENT:
        raise CommandError(f"a player can have at most {MAX_LENT} agents detached at once")
    if (slot := slot_of(core, command.agent)) == r.NONE and (
        slot := take_from_bay(core, command.agent)
    ) == r.NONE:
        raise CommandError(f"there is no agent {command.agent}")
    agent = core.sim.agents[slot]
    if agent["kind"] == state.BODY:
        raise CommandError(f"agent {command.agent} is a player's body")
    if agent["kind"] == state.LOOSE and not agent["flags"] & state.PARKED:
        raise CommandError(f"agent {command.agent} is lent already")
    if agent["kind"] == state.PROP or _is_kept(agent):
        raise CommandError(f"agent {command.agent} is kept by the game")
    is_on_errand = agent["kind"] == state.FLY and agent["errand"]
    if agent["kind"] not in (state.DRIVE, state.WALK, state.LOOSE) and not is_on_errand:
        raise CommandError(f"agent {command.agent} is not one that drives or walks")
    if agent["next_carriage"] != r.NONE:
        raise CommandError(f"agent {command.agent} has a trailer, which cannot be lent")
    loose.lend(core.sim, slot, command.observer)
    core.lent[command.agent] = slot
    agent["pivot_at"], agent["served_at"] = heading_of(agent["dx"], agent["dz"]), 0.0
    pose = {"pos": list(agent[["x", "y", "z"]].item()), "heading": float(agent["pivot_at"])}
    return pose | {"speed": float(agent["speed"])}


@act.register
def _move(command: c.MoveAgent, core: Core) -> None:
    sim, slot, speed = core.sim, _lent_slot(core, command), command.speed
    if (limit := command.speed_limit) is not None:
        agent = sim.agents[slot]  # whose `served_at` holds the metres that it has saved up
        seconds = (sim.clock["tick"].item() - agent["moved_tick"].item()) / core.setup.tick_rate
        slack = min(agent["served_at"] + seconds * limit, SLACK_SECONDS * limit)
        offsets = [to - at for to, at in zip(command.pos, agent[["x", "y", "z"]].item(), strict=True)]
        if (
            distance := math.sqrt(sum(each * each for each in offsets))
        ) > slack + limit / core.setup.tick_rate:
            raise CommandError(f"agent {command.agent} cannot move faster than {limit:g} m/s")
        if _lands_on_a_body(core, command, sim.types["width"][agent["type"]]):
            raise CommandError("another player's body is at that place")
        agent["served_at"], speed = slack - distance, min(max(speed, -limit), limit)
    x, y, z = map(float, command.pos)
    low = loose.keep_low(sim, slot, x, y, z, _ground_at(core, x, z))
    loose.move_lent(sim, slot, x, y if limit is None else low, z, command.heading, speed)


def _lands_on_a_body(core: Core, move: c.MoveAgent, width: float) -> bool:
    observers, agents = core.sim.observers, core.sim.agents
    slots = observers["body"][(observers["body"] != r.NONE) & (observers["id"] != move.observer)]
    dx, dy, dz = (agents[axis][slots] - at for axis, at in zip("xyz", move.pos, strict=True))
    reach = (core.sim.types["width"][agents["type"][slots]] + width) / 2
    return bool(((dx * dx + dz * dz < reach * reach * 0.5) & (np.abs(dy) < SAME_LEVEL)).any())


@act.register
def _attach(command: c.AttachAgent, core: Core) -> str:
    return _let_go(core, _lent_slot(core, command), False)
