"""Keeps the present state of a relay's feed, for a gateway or a relay that joins later."""

from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from lanelife.server.link.frames import ARRIVAL, UPDATE, Frame, MapUpdate, ShownChange, Tracks
from lanelife.server.streaming.chunk_map import with_replaced

MOST_SLOTS = 1 << 24
MOST_UNMERGED = 32  # map updates; merging one copies the whole map


class BadFeed(Exception):
    """The origin has sent what no world would."""


class Mirror:
    """Adds up frames and map updates.

    It also checks them, as they come from another machine and compiled code goes on to index tables by them.
    """

    def __init__(self) -> None:
        self._latest = Frame(0)
        self._slots = 0
        self._occupied, self._occupants = np.zeros(0, bool), np.zeros(0, ARRIVAL)
        self._tracks = np.zeros(0, UPDATE)
        self._standing: dict[str, bytes] = {}
        self._shown: dict[tuple[int, str], ShownChange] = {}
        self._roster: dict[int, str] = {}
        self._lasting: dict[str, Any] = {}  # the fields that a frame has only when they change
        self._map_updates: list[MapUpdate] = []

    @property
    def is_whole(self) -> bool:
        return "description" in self._lasting and bool(self._map_updates)

    @property
    def tick(self) -> int:
        return self._latest.tick

    @property
    def status(self) -> dict[str, Any]:
        return self._lasting.get("status", {})

    def follow(self, message: Any) -> None:
        match message:
            case Frame(truth=None):
                self._follow_frame(message)
            case MapUpdate(replaced=None):
                self._map_updates = [self._with_all_scenery(message)]
            case MapUpdate() if self._map_updates:
                self._map_updates.append(self._with_all_scenery(message))
                if len(self._map_updates) > MOST_UNMERGED:
                    self.whole_map()
            case _:
                raise BadFeed(f"a {type(message).__name__} is out of place")

    def whole_frame(self) -> Frame:
        slots = np.flatnonzero(self._occupied).astype(np.int32)
        updates = self._tracks.take(slots)
        updates["handle"] = True
        return evolve(
            self._latest,
            tracks=Tracks(self._slots, slots[:0], self._occupants.take(slots), slots, updates),
            events=None,
            local_events=None,
            standing_events=dict(self._standing),
            shown=list(self._shown.values()),
            joined=list(self._roster.items()),
            left=None,
            **self._lasting,
        )

    def whole_map(self) -> MapUpdate:
        lanes = self._map_updates[0].lanes
        for update in self._map_updates[1:]:
            assert update.replaced is not None
            lanes = with_replaced(lanes, update.replaced, update.lanes)
        self._map_updates = [MapUpdate(lanes, None, self._map_updates[-1].scenery)]
        return self._map_updates[0]

    def _with_all_scenery(self, update: MapUpdate) -> MapUpdate:
        known = dict(self._map_updates[-1].scenery) if self._map_updates else {}
        return evolve(update, scenery=[(number, each or known[number]) for number, each in update.scenery])

    def _follow_frame(self, frame: Frame) -> None:
        self._latest = frame
        for name in ("description", "assets", "status"):
            if (value := getattr(frame, name)) is not None:
                self._lasting[name] = value
        if frame.tracks is not None:
            self._follow_tracks(frame.tracks)
        self._standing |= frame.standing_events or {}
        for audience, key, agent, event in frame.shown or ():
            if event is None:
                del self._shown[audience, key]
            else:
                self._shown[audience, key] = audience, key, agent, event
        self._roster.update(frame.joined or ())
        for player in frame.left or ():
            self._roster.pop(player, None)

    def _follow_tracks(self, tracks: Tracks) -> None:
        arrived = tracks.arrivals["slot"]
        kinds = [each.dtype for each in (tracks.removals, tracks.arrivals, tracks.updated, tracks.updates)]
        if kinds != [np.int32, ARRIVAL, np.int32, UPDATE] or tracks.updated.shape != tracks.updates.shape:
            raise BadFeed("a frame's tables have the wrong shape")
        if not self._slots <= tracks.slots <= MOST_SLOTS or not all(
            _are_below(each, tracks.slots) for each in (tracks.removals, arrived, tracks.updated)
        ):
            raise BadFeed("a frame names a slot that there is not")
        self._slots = tracks.slots
        if (more := tracks.slots - len(self._occupied)) > 0:
            self._occupied, self._occupants, self._tracks = (
                np.concatenate([each, np.zeros(more + len(each), each.dtype)])
                for each in (self._occupied, self._occupants, self._tracks)
            )
        self._occupied[tracks.removals] = False
        self._occupied[arrived] = True
        self._occupants.put(arrived, tracks.arrivals)
        self._tracks.put(tracks.updated, tracks.updates)
        layers = self._occupants["layer"]
        changed = layers[self._occupied] if self._latest.description else layers[arrived]
        if not _are_below(changed, len(self._lasting["description"].radii) + 1):
            raise BadFeed("a frame names a class that there is not")
        if not self._occupied[tracks.updated].all():
            raise BadFeed("a frame moves an agent that there is not")


def _are_below(values: NDArray[Any], end: int) -> bool:
    return values.ndim == 1 and bool(((values >= 0) & (values < end)).all())
