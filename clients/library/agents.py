"""Keeps the agents that a client has been sent, and works out their poses between snapshots."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.protocol import records
from lanelife.clients.protocol.tracks import extrapolate

FADE_SECONDS = 0.6
BLEND_SECONDS, BODY_BLEND_SECONDS = 0.3, 0.5  # a player's moves are harder to foresee
MAX_BLEND_METRES = 8.0  # a larger correction is a teleport

AGENT = np.dtype(
    [
        ("id", "i8"),
        ("consist", "i8"),  # the lead's id on every car of a train, else 0
        ("x", "f8"),  # the centre of the footprint
        ("y", "f8"),
        ("z", "f8"),
        ("entered", "f8"),  # on the caller's clock
        ("left", "f8"),  # infinite until it leaves
        ("heading", "f4"),
        ("pitch", "f4"),
        ("speed", "f4"),
        ("curvature", "f4"),  # rad/m, positive to the left
        ("odometer", "f4"),  # metres since it entered, for wheels and strides
        ("alpha", "f4"),  # 0 to 1, from `entered` and `left`
        ("owner", "i4"),  # the player whose body this is, or 0
        ("color", "u4"),  # 0xRRGGBB
        ("type", "u2"),  # an index into the catalog's types
        ("agent_class", "u1"),  # an index into its classes
        ("state", "u1"),  # records.State
        ("show", "u1"),  # records.Show
        ("beacon", "?"),  # flashing lights and a siren
        ("footing", "u1"),  # records.Footing
        ("line", "S8"),  # the number that a bus, tram or train shows, in UTF-8
    ],
    align=True,
)

_IDENTITY = ("id", "consist", "owner", "color", "type")
_BLENDED = ("x", "y", "z", "heading")
_ROW = np.dtype(
    [
        ("who", records.ENTER),
        ("track", records.TRACK),
        ("tick", "f8"),  # the track's, in full
        ("entered", "f8"),
        ("left", "f8"),
        ("corrected", "f8"),
        ("error", "f4", len(_BLENDED)),  # drawn minus tracked, at the time `corrected`
        ("odometer", "f4"),
        ("live", "?"),
        ("placed", "?"),
        ("beacon", "?"),
        ("footing", "u1"),
        ("line", "S8"),
    ],
    align=True,
)
_RAW_ROW = np.dtype((np.void, _ROW.itemsize))


class Agents:
    """The tracks of a client's agents. It fades arrivals and removals, and blends corrections in."""

    def __init__(self, tick_rate: int) -> None:
        self.tick_rate = tick_rate
        self._rows = np.zeros(0, _ROW)  # by handle
        self._fading = np.zeros(0, _ROW)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._rows["live"]))

    def apply(self, header: records.Header, sections: list[Any], drawn_tick: float, now: float) -> None:
        leaves, enters, tracks, looks, extras = sections
        self._make_room(max((int(part["handle"].max()) for part in sections if len(part)), default=0) + 1)
        gone = np.flatnonzero(self._rows["live"]) if header.reset else leaves["handle"]
        if len(gone):
            self._leave(gone, now)
        if len(enters):
            self._enter(enters, now)
        if len(tracks):
            self._retrack(tracks, header.tick, drawn_tick, now)
        self._rows["track"]["look"][looks["handle"]] = looks["look"]
        if len(extras):
            beacons = extras[extras["kind"] == records.Extra.BEACON]
            self._rows["beacon"][beacons["handle"]] = beacons["value"] != 0
            footings = extras[extras["kind"] == records.Extra.FOOTING]
            self._rows["footing"][footings["handle"]] = footings["value"]
            for handle, _, value in extras[extras["kind"] == records.Extra.LINE].tolist():
                self._rows["line"][handle] += value.to_bytes(4, "little")

    def exact(self, tick: float) -> NDArray[np.void]:
        return self._poses(_select(self._rows, self._rows["live"]), tick)

    def drawn(self, tick: float, now: float) -> NDArray[np.void]:
        self._drop_faded(now)
        rows = _join(_select(self._rows, self._rows["live"]), self._fading)
        poses = self._poses(rows, tick)
        remaining = _remaining_error(rows, now)
        for column, name in enumerate(_BLENDED):
            poses[name] += remaining[:, column]
        arrived = (np.minimum(now, rows["left"]) - rows["entered"]) / FADE_SECONDS
        poses["alpha"] = np.clip(arrived, 0, 1) * np.clip(1 - (now - rows["left"]) / FADE_SECONDS, 0, 1)
        return poses

    def _poses(self, rows: NDArray[np.void], tick: float) -> NDArray[np.void]:
        poses, track = np.zeros(len(rows), AGENT), rows["track"]
        *pose, distance = self._extrapolate(rows, tick)
        for name, values in zip((*_BLENDED, "speed"), pose, strict=True):
            poses[name] = values
        for name in _IDENTITY:
            poses[name] = rows["who"][name]
        poses["entered"], poses["left"], poses["alpha"] = rows["entered"], rows["left"], 1
        poses["odometer"], poses["pitch"] = rows["odometer"] + distance, track["pitch"] * records.ANGLE_UNIT
        poses["curvature"] = track["curvature"] * records.CURVATURE_UNIT
        poses["show"], poses["beacon"] = track["look"] & records.SHOW_MASK, rows["beacon"]
        poses["footing"], poses["line"] = rows["footing"], rows["line"]
        poses["state"] = track["look"] >> records.STATE_SHIFT & records.STATE_MASK
        return poses

    def _extrapolate(self, rows: NDArray[np.void], tick: float) -> tuple[Any, ...]:
        return extrapolate(rows["track"], (tick - rows["tick"]) / self.tick_rate)

    def _make_room(self, count: int) -> None:
        if count > len(self._rows):
            self._rows = _join(self._rows, np.zeros(count - len(self._rows), _ROW))

    def _drop_faded(self, now: float) -> None:
        self._fading = _select(self._fading, self._fading["left"] > now - FADE_SECONDS)

    def _leave(self, handles: NDArray[Any], now: float) -> None:
        self._drop_faded(now)
        self._rows["left"][handles] = now
        self._fading = _join(self._fading, _select(self._rows, handles))
        self._rows["live"][handles] = False

    def _enter(self, enters: NDArray[np.void], now: float) -> None:
        rows = np.zeros(len(enters), _ROW)
        rows["entered"] = now
        if len(self._fading):  # one that comes straight back, as after a reconnection, carries on as it was
            _, back, was = np.intersect1d(enters["id"], self._fading["who"]["id"], return_indices=True)
            if len(back):
                rows[back] = self._fading[was]
                self._fading = np.delete(self._fading, was)
        rows["who"], rows["left"], rows["live"], rows["beacon"] = enters, math.inf, True, False
        rows["footing"], rows["line"] = records.Footing.TRAFFIC, b""
        self._rows.view(_RAW_ROW)[enters["handle"]] = rows.view(_RAW_ROW)

    def _retrack(self, tracks: NDArray[np.void], tick: int, drawn_tick: float, now: float) -> None:
        rows = _select(self._rows, tracks["handle"])
        before = np.array(self._extrapolate(rows, drawn_tick))
        rows["track"] = tracks
        rows["tick"] = tick - (tick - tracks["tick"].astype(np.int64)) % records.TICK_WRAP
        change = (before - np.array(self._extrapolate(rows, drawn_tick))).T
        error = change[:, : len(_BLENDED)] + _remaining_error(rows, now)
        error[:, -1] = (error[:, -1] + math.pi) % math.tau - math.pi
        blended = rows["placed"] & (np.hypot(error[:, 0], error[:, 2]) < MAX_BLEND_METRES)
        rows["error"], rows["corrected"], rows["placed"] = error * blended[:, None], now, True
        rows["odometer"] += change[:, -1]
        self._rows.view(_RAW_ROW)[tracks["handle"]] = rows.view(_RAW_ROW)


def _remaining_error(rows: NDArray[np.void], now: float) -> NDArray[np.float64]:
    seconds = np.where(rows["who"]["owner"], BODY_BLEND_SECONDS, BLEND_SECONDS)
    return rows["error"] * np.clip(1 - (now - rows["corrected"]) / seconds, 0, 1)[:, None]


# NumPy copies nested records field by field, and raw bytes many times faster.
def _select(rows: NDArray[np.void], which: NDArray[Any]) -> NDArray[np.void]:
    return rows.view(_RAW_ROW)[which].view(_ROW)


def _join(first: NDArray[np.void], second: NDArray[np.void]) -> NDArray[np.void]:
    return np.concatenate([first.view(_RAW_ROW), second.view(_RAW_ROW)]).view(_ROW)
