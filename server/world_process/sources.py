"""What a server shows: a live world, or a recording."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from lanelife.kernel.commands import Command, Outcome
from lanelife.kernel.errors import CommandError, InputError
from lanelife.kernel.views import AnyEvent
from lanelife.mods.scripting.runner import ModRunner
from lanelife.server.maps.streaming.streamer import Streamer
from lanelife.server.saves.playback import Playback
from lanelife.server.saves.recorder import Recorder

Then = Callable[[Outcome], None]
_UNHEARD = "unheard"  # a note of the events that mods had yet to hear, with its tick


class LiveSource:
    """A running world with its mods and its save. Every change to it goes through here."""

    def __init__(self, runner: ModRunner, world_id: str, recorder: Recorder | None) -> None:
        self.world, self.world_id, self.recorder, self.runner = runner.world, world_id, recorder, runner
        self.streamer: Streamer | None = None
        self._expected: dict[int, Then] = {}
        self.after_step: list[Callable[[], None]] = []  # each is called once
        if recorder:
            tick, unheard = recorder.notes.get(_UNHEARD, (None, []))
            runner.hear_again(unheard if tick == self.world.tick else [])
            recorder.before_write = self._note_unheard

    def _note_unheard(self) -> None:
        unheard = self.runner.unheard()
        self.note(_UNHEARD, [self.world.tick, unheard] if unheard else None)

    @property
    def assets(self) -> Mapping[str, bytes]:
        return self.runner.assets

    def submit(self, command: Command, then: Then | None = None) -> None:
        self.expect(self.world.submit(command), then)

    def expect(self, ticket: int, then: Then | None) -> None:
        if then is not None:
            self._expected[ticket] = then

    def step(self, ticks: int) -> tuple[list[Outcome], list[AnyEvent]]:
        """Runs one tick, or with none just the queued commands."""
        outcomes = self.runner.step(ticks)
        for outcome in outcomes:
            if then := self._expected.pop(outcome.ticket, None):
                then(outcome)
        while self.after_step:
            self.after_step.pop()()
        return outcomes, self.runner.events(of_agents=False)

    def note(self, name: str, value: Any) -> None:
        if self.recorder is not None:
            self.recorder.note(name, value)

    @property
    def notes(self) -> Mapping[str, Any]:
        return {} if self.recorder is None else self.recorder.notes


class ReplaySource:
    """A save's history, played to spectators."""

    recorder = runner = streamer = None

    def __init__(self, playback: Playback, world_id: str) -> None:
        self.playback, self.world_id = playback, world_id
        self.world = playback.world
        self.notes: Mapping[str, Any] = {}

    @property
    def assets(self) -> Mapping[str, bytes]:
        return self.world.setup.assets

    def submit(self, command: Command, then: Then | None = None) -> None:
        raise CommandError("this is a replay, and its history cannot be changed")

    def step(self, ticks: int) -> tuple[list[Outcome], list[AnyEvent]]:
        events: list[AnyEvent] = []
        self.playback.run_to(self.playback.world.tick + ticks, events.extend)
        self.world = self.playback.world
        return [], events

    def note(self, name: str, value: Any) -> None:
        """Does nothing, since a replay leaves its save as it is."""


Source = LiveSource | ReplaySource


def submit_quietly(source: Source, command: Command) -> None:
    """Submits a command of the server's own upkeep, which an admin or a replay may have made moot."""
    with suppress(InputError):
        source.submit(command)


def insist_on_saving(source: Source) -> None:
    if source.recorder and source.recorder.failure:
        raise InputError(f"refused, because it could not be saved: {source.recorder.failure}")
