import itertools
import math
import random
from types import SimpleNamespace

import pytest

from lanelife.kernel.policy import Policy
from lanelife.mods.loading.scenes import load_content
from lanelife.server.hosting.config import Config
from lanelife.server.hosting.overload import Overload
from lanelife.server.hosting.pacing import MAX_CATCH_UP_SECONDS, Metronome, Pace, Rota, Workload, beat_rate


def test_late_beats_leave_no_drift():
    metronome = Metronome(30, 100.0)
    for _ in range(30 * 3600):
        assert metronome.advance(metronome.due + 0.05) == 0
    assert metronome.due == 3700.0


def test_a_long_stall_is_skipped_but_for_a_bounded_catch_up():
    metronome = Metronome(30, 0.0)
    assert metronome.advance(10.0) == 292
    assert 0 < 10.0 - metronome.due <= MAX_CATCH_UP_SECONDS


@pytest.mark.parametrize("tick_rate", [1, 5, 7, 30, 240])
@pytest.mark.parametrize("speed", [0.25, 1, 3])
def test_ticks_come_at_the_worlds_rate_whatever_the_beat(tick_rate, speed):
    beats = beat_rate(tick_rate, 20)
    pace = Pace(beats // tick_rate)
    pace.speed = speed
    assert beats >= 20
    assert sum(pace.ticks_due() for _ in range(beats * 8)) == 8 * tick_rate * speed


@pytest.mark.parametrize("beats", [20, 21, 30, 60, 240])
def test_each_shift_gets_twenty_snapshots_a_second_and_no_beat_has_more_than_its_share(beats):
    rota = Rota(beats, 3)
    _, *due = (rota.due(beat, 20) for beat in range(beats + 1))
    assert [sum(shift in each for each in due) for shift in range(3)] == [20] * 3
    assert max(map(len, due)) == math.ceil(60 / beats)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_beats_that_are_short_of_time_pass_snapshots_on_and_lose_none(share):
    rota, chooser = Rota(30, 3), random.Random(1)
    due = [rota.due(beat, 20, short_of_time=chooser.random() < share) for beat in range(3000)]
    assert sum(len(each) == 1 for each in due) > 100
    for shift in range(3):
        beats = [beat for beat, each in enumerate(due) if shift in each]
        assert abs(len(beats) - 2000) <= 1
        assert max(after - before for before, after in itertools.pairwise(beats)) <= 3


def test_only_a_beat_that_is_heavier_than_its_neighbours_and_long_is_heavy():
    for shares, heavy in (
        ((0.55, 0.35, 0.35), [True, False, False]),
        ((0.2, 0, 0), [False] * 3),
        ((0.6,), [False]),
    ):
        workload = Workload()
        assert [[workload.is_heavy(share) for share in shares] for _ in range(100)][-1] == heavy


def test_overload_thins_in_steps_and_gives_the_spawn_budget_back():
    world, notes = SimpleNamespace(policy=Policy.default(load_content().catalog)), {}
    server = SimpleNamespace(
        world=world,
        config=Config(),
        pace=Pace(1),
        stage=SimpleNamespace(notes=notes, note=notes.__setitem__),
        submit_quietly=lambda command: setattr(world, "policy", world.policy.patched(command.patch)),
    )

    def run(overload, seconds, load):
        for _ in range(30 * seconds):
            overload.observe(load / 30)
        return overload.level.far_every, world.policy.spawn_budget, overload.level.snapshot_every

    overload = Overload(server, 30)
    assert [run(overload, 1, load) for load in (0.8, 0.9, 0.9, 0.9, 0.6)] == [
        (1, 4, 1),
        (4, 4, 1),
        (4, 1, 1),
        (4, 1, 2),
        (4, 1, 2),
    ]
    assert run(overload, 15, 0.2) == (1, 4, 1)
    assert run(overload, 2, 1.5) == (4, 1, 1)
    assert run(Overload(server, 30), 1, 0.2) == (1, 4, 1), "also after a restart"
