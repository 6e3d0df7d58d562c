"""Clients' reports.

Each acknowledges snapshots and moves a viewpoint, and a player's goes on to the world.
"""

import math

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import records
from lanelife.kernel.documents import values
from lanelife.kernel.documents.values import MAX_COORDINATE
from lanelife.kernel.jit import Compiler, Table, Tables
from lanelife.server.gateway.clients import Clients
from lanelife.server.gateway.streams import Streams
from lanelife.server.gateway.upstream import Upstream
from lanelife.server.link import messages
from lanelife.server.link.messages import PLAYER_REPORT, POSE_FIELDS, Reports

compiler = Compiler(__file__, *(str(module.__file__) for module in (records, values, messages)))

_X, _Y, _Z = map(POSE_FIELDS.index, "xyz")
_CAMERA = int(records.Has.CAMERA)
_REPORT = np.dtype([*records.REPORT.descr[: -len(POSE_FIELDS)], ("pose", "<f8", len(POSE_FIELDS))])
assert _REPORT.itemsize == records.REPORT.itemsize


class _Tables(Tables):
    # By row.
    players = Table("i8")  # 0 for a spectator
    heights = Table("f8")  # of the cameras
    # What comes of one batch.
    passed_on = Table(PLAYER_REPORT)
    refused = Table("i8")  # rows


class ReportBatch:
    """The reports that came in one poll, which are checked and applied together."""

    def __init__(self, clients: Clients, streams: Streams, upstream: Upstream) -> None:
        self._clients, self._streams, self._upstream = clients, streams, upstream
        self.arrived: dict[int, bytes] = {}  # the newest of those that came one by one, by row
        self._tables = _Tables()
        self._tables.grow(self._tables.arrays(), len(streams.viewpoints))
        self.heights: NDArray[np.float64] = self._tables.heights
        self.take(np.zeros(0, np.intp), np.zeros(0, np.uint8))  # which loads the compiled code

    def open(self, row: int, player: int | None, height: float) -> None:
        self._tables.players[row], self.heights[row] = player or 0, height

    def apply(self) -> None:
        if self.arrived:
            rows, joined = np.array(list(self.arrived), np.intp), bytearray().join(self.arrived.values())
            self.arrived.clear()
            self.take(rows, np.frombuffer(joined, np.uint8))

    def take(self, rows: NDArray[np.intp], reports: NDArray[np.uint8]) -> None:
        """Applies one report for each of some rows."""
        tables = self._tables
        passed_on, refused = _apply(tables, self._streams.viewpoints, rows, reports.view(_REPORT))
        for row in tables.refused[:refused].tolist():
            reason = f"a report's numbers are finite, and at most {MAX_COORDINATE:,.0f}"
            self._clients.refuse(self._streams.by_row[row], "malformed", reason)
        if passed_on:
            self._upstream.send(
                Reports(tables.passed_on[:passed_on].view(np.uint8).copy().view(PLAYER_REPORT))
            )


@compiler.entry
def _apply(
    tables: _Tables, viewpoints: NDArray[np.void], rows: NDArray[np.intp], reports: NDArray[np.void]
) -> tuple[int, int]:
    """Returns how many reports go on to the world, and how many are refused."""
    passed_on = refused = 0
    for index in range(len(rows)):
        row, report, is_sane = rows[index], reports[index], True
        viewpoint, copy = viewpoints[row], tables.passed_on[passed_on]
        if not viewpoint.active:
            continue
        viewpoint.acknowledged = max(viewpoint.acknowledged, min(report.acknowledged, viewpoint.sequence))
        for field in range(len(report.pose)):
            copy.pose[field] = report.pose[field]
            is_sane &= abs(report.pose[field]) <= MAX_COORDINATE  # false for NaN too
        if not is_sane:
            tables.refused[refused] = row
            refused += 1
            continue
        if report.has & _CAMERA and viewpoint.sight == math.inf:
            viewpoint.x, tables.heights[row], viewpoint.z = report.pose[_X], report.pose[_Y], report.pose[_Z]
        copy.player, copy.has, copy.clock = tables.players[row], report.has, report.clock
        passed_on += copy.player != 0
    return passed_on, refused
