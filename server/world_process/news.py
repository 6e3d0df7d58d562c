"""Holds back what a game tells its players until the save has it, so that no kill can take it back."""

from typing import NamedTuple

from lanelife.server.link.frames import AddressedEvent
from lanelife.server.publishing.game_publisher import Shown
from lanelife.server.world_process.sources import Source


class _Batch(NamedTuple):
    shown: Shown
    events: list[AddressedEvent]


class News:
    """`shown` is the items that players may see. Without a save or a script, nothing waits."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.shown = self._latest = Shown.of(source.world)
        self._fresh: list[AddressedEvent] = []
        self._saved: list[_Batch] = []

    def add(self, events: list[AddressedEvent]) -> None:
        self._fresh += events

    def release(self) -> list[AddressedEvent]:
        """Asks for what is new to be saved. Brings `shown` up to what has been, and returns its events."""
        source = self._source
        if self._fresh or source.world.game.hud.digest != self._latest.digest:
            batch = _Batch(Shown.of(source.world), self._fresh)
            self._latest, self._fresh = batch.shown, []
            if source.recorder and source.runner and source.runner.has_handlers:
                source.recorder.when_saved(lambda failure: self._saved.append(batch))
            else:
                self._saved.append(batch)
        if not self._saved:
            return []
        saved, self._saved, self.shown = self._saved, [], self._saved[-1].shown
        return [event for batch in saved for event in batch.events]
