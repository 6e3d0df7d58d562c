"""Runs a save's history again on a bare World: mods' handlers do not run, but their commands do."""

from collections.abc import Callable, Iterator
from typing import Any

from attrs import evolve, frozen

from lanelife.kernel.commands import command_from_data
from lanelife.kernel.documents.files import collector_paused
from lanelife.kernel.documents.schema import structure
from lanelife.kernel.errors import InputError
from lanelife.kernel.setup import Setup
from lanelife.kernel.views import AnyEvent
from lanelife.kernel.world import RULES_VERSION
from lanelife.server.saves.database import Entry, SaveFile
from lanelife.server.saves.watched import WatchedWorld

FINGERPRINT_LENGTH = 20


def current_rules() -> str:
    """The simulation's rules, as a save names them."""
    return str(RULES_VERSION)


def _rules_of(keyframe: Entry) -> str | None:
    """The rules that a save names. Release 0.1.0, with version 1, stored a fingerprint of its sources."""
    return "1" if len(keyframe.rules or "") == FINGERPRINT_LENGTH else keyframe.rules


@frozen
class Difference:
    """Where a replay first differs: its state was as recorded at tick `agreed`, and not at `tick`."""

    agreed: int
    tick: int

    def __str__(self) -> str:
        if self.tick - self.agreed <= 1:
            return f"the replay first differs from the recording at tick {self.tick}"
        return f"the replay first differs from the recording between ticks {self.agreed + 1} and {self.tick}"


class Playback:
    """Steps a world through a save's history, and checks the recorded hashes. Call `start_at` first.

    `setups` are those that the caller holds already, by digest.
    """

    world: WatchedWorld

    def __init__(
        self, save: SaveFile, notify: Callable[[str], None], setups: dict[str | None, Setup] | None = None
    ) -> None:
        self.keyframes, self.last_tick = save.keyframes(), save.last_tick()
        self.difference: Difference | None = None  # the first, under the rules that were recorded with
        self.resynchronised = 0
        self.diverged = False  # under any rules
        self.checked = 0  # hashes that agreed
        self._save, self._notify, self._setups = save, notify, setups or {}
        self._keyframe: Entry | None = None
        self._next: tuple[int, Any] | None = None
        self._agreed, self._out_of_sync = 0, False
        if save.may_lack_its_wal:
            notify(
                f"{save.path}: version 0.1.0 was still writing this save, which holds the world up to tick "
                f"{self.last_tick}. If it is a plain copy, anything later is in the -wal beside the original"
            )

    def start_at(self, keyframe: Entry) -> None:
        """Puts the world in a keyframe's state."""
        self._restore(keyframe)
        self._items = self._history_after(keyframe)
        self._next = next(self._items, None)

    def keyframe_before(self, tick: int) -> Entry:
        return next((each for each in reversed(self.keyframes) if each.tick <= tick), self.keyframes[0])

    def run_to(self, goal: int, hear: Callable[[list[AnyEvent]], None] = lambda events: None) -> None:
        """Plays the history up to a tick, or to its end. `hear` is given the world's events."""
        while self._next is not None:
            tick, item = self._next
            if not (isinstance(item, Entry) and item.fresh):  # time may jump at a fresh keyframe
                if (ticks := min(tick, goal) - self.world.tick) > 0:
                    self.world.step(ticks)
                    hear(self.world.events())
                if tick > goal:
                    return
            self._play(item)
            if item is None:  # which applied some commands
                hear(self.world.events())
            self._next = next(self._items, None)

    def _history_after(self, start: Entry) -> Iterator[tuple[int, Any]]:
        entry = start
        while following := self._save.entry_after(entry):
            entry = following
            yield from () if entry.setup else self._save.read(entry)
            yield entry.tick, entry

    def _play(self, item: Entry | dict[str, Any] | str | None) -> None:
        match item:
            case Entry(fresh=True):
                self._restore(item)
            case Entry(setup=str()):
                self._check_against(item)
            case str():
                self._compare(self.world.hash(), item)
            case dict():
                try:
                    self.world.submit(command_from_data(item))
                except InputError:  # it was applied when it was recorded
                    self._note_difference(self.world.tick + 1)
            case None:
                self.world.step(0)

    def _compare(self, reached: str, recorded: str) -> None:
        if not self._out_of_sync and reached == recorded:
            self._agreed, self.checked = self.world.tick, self.checked + 1
        else:
            self._note_difference(self.world.tick)

    @property
    def rules_changed(self) -> bool:
        return self._keyframe is not None and _rules_of(self._keyframe) != current_rules()

    def _note_difference(self, tick: int) -> None:
        if self.rules_changed and not self.diverged:
            self._notify(
                "the simulation rules have changed since this was recorded: resynchronising at each keyframe"
            )
        self._out_of_sync = self.diverged = True
        if self.difference is None and not self.rules_changed:
            self.difference = Difference(self._agreed, tick)

    def _check_against(self, keyframe: Entry) -> None:
        """Compares the world with a keyframe, and carries on from that whether or not they agree."""
        reached = self.world.hash()
        self.world.restore(self._save.read(keyframe))
        self._compare(reached, self.world.hash())
        self.resynchronised += self._out_of_sync
        self._keyframe, self._out_of_sync = keyframe, False

    def _restore(self, keyframe: Entry) -> None:
        if self._keyframe is None or self._keyframe.setup != keyframe.setup:
            self.world = WatchedWorld(self._setups.get(keyframe.setup) or read_setup(self._save, keyframe))
        self.world.restore(self._save.read(keyframe))
        self._keyframe, self._agreed, self._out_of_sync = keyframe, keyframe.tick, False


def read_setup(save: SaveFile, keyframe: Entry) -> Setup:
    """The setup that a keyframe was made with. Whatever the file says, it allows no script."""
    with collector_paused():
        return evolve(structure(save.read_setup(keyframe.setup), Setup, str(save.path)), allowed_scripts=())
