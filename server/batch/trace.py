"""Writes a run's trace: a CSV row for every agent, train car and observer at each sample."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np

from lanelife.kernel.arrays import Array, joined_tables
from lanelife.kernel.views import POSE, AnyEvent, Event, Footing, Show, State
from lanelife.kernel.world import ParkedWatch, World

HEADER = "time,id,class,type,state,x,y,z,heading,speed,length,width,hidden,consist\n"
_STATES = np.array([*(state.name.lower() for state in State), "enter", "exit", "door", "board"], object)
_ENTER, _EXIT = len(State), len(State) + 1
_NO_TIME = "\0"  # which no name has
_BY_REASON = {name: index for index, name in enumerate(_STATES) if index >= _EXIT}
_ROW = "%d,%s,%s,%.2f,%.2f,%.2f,%.3f,%.2f,%s,%d,%s\n"


def _cell(text: str) -> str:
    """Quotes text for CSV, so that a spreadsheet too takes it for text and not for a formula."""
    text = f"'{text}" if text[:1] in "=+-@\t\r" else text
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',"\r\n') else text


class _ParkedRows:
    """The rows of the cars that are parked near observers. Each is written out once, but for its time."""

    def __init__(self, world: World, write: Callable[[str, Array], str]) -> None:
        self._world, self._write, self._watch = world, write, ParkedWatch()
        self._poses, self._rows = np.zeros(0, POSE), np.zeros(0, object)

    def rows(self) -> str:
        world = self._world
        gone, come = world.parked_changes(self._watch)
        if len(gone) or len(come):
            kept = ~np.isin(self._poses["slot"], gone["slot"])
            rows = self._write(_NO_TIME, come).split(_NO_TIME)[1:]
            self._poses = joined_tables(self._poses[kept], come)
            self._rows = np.concatenate(
                [self._rows[kept], np.array([_NO_TIME + row for row in rows], object)]
            )
        if not len(self._poses):
            return ""
        near, x, z = np.zeros(len(self._poses), bool), self._poses["x"].copy(), self._poses["z"].copy()
        for at_x, at_z in world.observers()[["x", "z"]].tolist():
            near |= (x - at_x) ** 2 + (z - at_z) ** 2 <= world.policy.city.parked.far**2
        return "".join(self._rows[near].tolist())


def _mark(poses: Array, ids: Array, states: dict[int, int]) -> None:
    """Gives poses the states that were noted for their ids, and forgets those."""
    rows = np.flatnonzero(np.isin(ids, list(states)))
    poses["state"][rows] = [states[each] for each in ids[rows].tolist()]
    states.clear()


class Trace:
    """Writes samples of a world. Each is held back until the next, which shows whose last row it was."""

    def __init__(self, out: BinaryIO, world: World) -> None:
        self._out, self._world = out, world
        self._held: tuple[str, Array, Array] | None = None
        self._parked = _ParkedRows(world, self._agent_rows)
        self._held_parked = ""
        # The states of agents' first and last rows, by id.
        self._came: dict[int, int] = {}
        self._went: dict[int, int] = {}
        out.write(HEADER.encode())

    def note(self, events: list[AnyEvent]) -> None:
        for each in events:
            if isinstance(each, Event) and each.reason in _BY_REASON:
                (self._came if each.kind == "spawn" else self._went)[each.agent] = _BY_REASON[each.reason]

    def sample(self) -> None:
        poses = self._world.poses()
        before = self._held[1]["id"] if self._held else poses["id"]
        self.flush(poses)
        # A player's body comes and goes with its player, as if over the map's edge.
        entered = (poses["show"] & (Show.ENTERED | Show.PLAYER) != 0) & ~np.isin(poses["id"], before)
        poses["state"][entered] = _ENTER
        self._held_parked = self._parked.rows()
        _mark(poses, poses["id"], self._came)
        self._held = f"{self._world.tick / self._world.tick_rate:.4f}", poses, self._world.observers()

    def flush(self, following: Array | None = None) -> None:
        if self._held is None:
            return
        (time, poses, observers), self._held = self._held, None
        _mark(poses, np.where(poses["consist"], poses["consist"], poses["id"]), self._went)
        if following is not None:
            is_body = poses["show"] & Show.PLAYER != 0
            poses["state"][is_body & ~np.isin(poses["id"], following["id"])] = _EXIT
        rows = "".join(
            f"{time},observer:{observer},observer,,,{x:.2f},{y:.2f},{z:.2f},{heading:.3f},0,0,0,0,\n"
            for observer, x, y, z, heading, *_ in observers.tolist()
        )
        self._out.write(
            (rows + self._agent_rows(time, poses) + self._held_parked.replace(_NO_TIME, time)).encode()
        )

    def _agent_rows(self, time: str, poses: Array) -> str:
        types = self._world.catalog.types
        names = [f"{_cell(kind.agent_class)},{_cell(kind.name)}" for kind in types]
        names += [f"{own},{_cell(kind.name)}" for own in ("player", "prop", "parked") for kind in types]
        marks = (
            poses["show"] & Show.PLAYER != 0,
            poses["footing"] == Footing.PROP,
            poses["footing"] == Footing.PARKED,
        )
        columns = np.empty((len(poses), _ROW.count("%")), object)
        values = (
            poses["id"],
            np.array(names, object)[poses["type"] + len(types) * np.select(marks, (1, 2, 3))],
            _STATES[poses["state"]],
            *(poses[name] for name in ("x", "y", "z", "heading")),
            np.abs(poses["speed"]),
            np.array([f"{kind.length:g},{kind.width:g}" for kind in types], object)[poses["type"]],
            poses["show"] & Show.HIDDEN,
            np.where(poses["consist"], poses["consist"].astype(object), ""),
        )
        for index, column in enumerate(values):
            columns[:, index] = column
        return (f"{time},{_ROW}" * len(poses)) % tuple(columns.ravel().tolist())
