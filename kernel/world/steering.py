"""Steers many agents at once. Behaviours do so many times a second, so the path is short."""

import numpy as np
from attrs import frozen

from lanelife.kernel import commands as c
from lanelife.kernel.agents.state import DRIVE
from lanelife.kernel.arrays import Array
from lanelife.kernel.documents.network import Point
from lanelife.kernel.engine import orders
from lanelife.kernel.engine.orders import KEEP
from lanelife.kernel.graph.records import BUS
from lanelife.kernel.world.core import Core

_NO_SPEEDS, _SETTINGS = np.zeros(0), {None: KEEP, False: 0, True: 1}


@frozen(eq=False)
class Steering(c.Command):
    """A checked order to some rows of a selection. Its outcome names only the agents that it changed."""

    ids: Array
    slots: Array  # that they were seen in
    rows: Array
    speed: Array | float | None  # one for each row, or one for all
    kerb: bool | None
    destination: Point | None
    give_way: bool | None

    def plain(self) -> c.SteerAgents:
        speeds = None if self.speed is None else np.full(len(self.rows), self.speed)
        return c.SteerAgents(self.ids[self.rows], speeds, self.kerb, self.destination, self.give_way)


def _has_buses(order: Steering, core: Core) -> bool:
    sim, slots = core.sim, order.slots[order.rows].clip(0)
    exists = (sim.agents["id"][slots] == order.ids[order.rows]) & (sim.agents["kind"][slots] == DRIVE)
    return bool((sim.types["mode"][sim.agents["type"][slots[exists]]] == BUS).any())


def steer(order: Steering, core: Core) -> c.SteerAgents:
    """Applies an order, and returns the shortest command that does the same.

    So a repeated order does not swell a save.
    """
    speed, goals = order.speed, (KEEP, KEEP)
    if order.destination is not None:
        goals = core.goals.index(order.destination, _has_buses(order, core))
    changed, new_speeds = np.empty(len(order.rows), np.int64), np.empty(len(order.rows))
    count = orders.steer(
        core.sim,
        order.ids,
        order.slots,
        order.rows,
        speed if isinstance(speed, np.ndarray) else _NO_SPEEDS,
        speed if isinstance(speed, float) else float(KEEP),
        _SETTINGS[order.kerb],
        _SETTINGS[order.give_way],
        *goals,
        changed,
        new_speeds,
    )
    speeds = None if speed is None else new_speeds[:count].copy()
    return c.SteerAgents(changed[:count].copy(), speeds, order.kerb, order.destination, order.give_way)
