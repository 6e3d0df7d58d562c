"""Writes a run's trace: a CSV row for every agent, train car and observer at each sample."""

from typing import BinaryIO

import numpy as np

from lanelife.kernel.arrays import Array
from lanelife.kernel.views import AnyEvent, Event, Footing, Show, State
from lanelife.kernel.world import World

HEADER = "time,id,class,type,state,x,y,z,heading,speed,length,width,hidden,consist\n"
_STATES = np.array([*(state.name.lower() for state in State), "enter", "exit"], object)
_ENTER, _EXIT = len(State), len(State) + 1
_ROW = "%d,%s,%s,%.2f,%.2f,%.2f,%.3f,%.2f,%s,%d,%s\n"


def _cell(text: str) -> str:
    """Quotes text for CSV, so that a spreadsheet too takes it for text and not for a formula."""
    text = f"'{text}" if text[:1] in "=+-@\t\r" else text
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',"\r\n') else text


class Trace:
    """Writes samples of a world. Each is held back until the next, which shows whose last row it was."""

    def __init__(self, out: BinaryIO, world: World) -> None:
        self._out, self._world = out, world
        self._held: tuple[str, Array, Array] | None = None
        self._newest = -1
        self._exited: list[int] = []
        out.write(HEADER.encode())

    def note(self, events: list[AnyEvent]) -> None:
        self._exited += [each.agent for each in events if isinstance(each, Event) and each.reason == "exit"]

    def sample(self) -> None:
        poses = self._world.poses()
        self.flush(poses)
        # A player's body comes and goes with its player, as if over the map's edge.
        entered = (poses["show"] & (Show.ENTERED | Show.PLAYER) != 0) & (poses["id"] > self._newest)
        poses["state"][entered & (self._newest >= 0)] = _ENTER
        self._newest = max(self._newest, int(poses["id"].max(initial=0)))
        self._held = f"{self._world.tick / self._world.tick_rate:.4f}", poses, self._world.observers()

    def flush(self, following: Array | None = None) -> None:
        if self._held is None:
            return
        (time, poses, observers), self._held = self._held, None
        gone = np.isin(np.where(poses["consist"], poses["consist"], poses["id"]), self._exited)
        if following is not None:
            gone |= (poses["show"] & Show.PLAYER != 0) & ~np.isin(poses["id"], following["id"])
        poses["state"][gone], self._exited = _EXIT, []
        rows = "".join(
            f"{time},observer:{observer},observer,,,{x:.2f},{y:.2f},{z:.2f},{heading:.3f},0,0,0,0,\n"
            for observer, x, y, z, heading, *_ in observers.tolist()
        )
        self._out.write((rows + self._agent_rows(time, poses)).encode())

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
