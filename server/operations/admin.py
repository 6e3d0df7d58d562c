"""Running the server: pace, saves, mods and stopping."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import trio
from attrs import frozen

from lanelife.kernel.documents.values import Count, Number, Whole
from lanelife.kernel.errors import InputError
from lanelife.server.hosting.stage import LiveStage, ReplayStage
from lanelife.server.operations.registry import Call, command
from lanelife.server.saves.recorder import Recorder, Saved

MIN_SPEED, MAX_SPEED = 1 / 64, 64
MAX_STEPS = 1_000_000


@frozen
class Pause:
    paused: bool = True


@frozen
class Speed:
    speed: Annotated[float, Number(MIN_SPEED, MAX_SPEED)]


@frozen
class Step:
    ticks: Annotated[int, Whole(1, MAX_STEPS)] = 1


@frozen
class Seek:
    tick: Count


@frozen
class Backup:
    file: str


@command("server.pause", "admin")
def pause(call: Call, wanted: Pause) -> dict[str, Any]:
    call.server.pace.paused, call.server.pace.steps = wanted.paused, 0
    return _pace(call)


@command("server.speed", "admin")
def speed(call: Call, wanted: Speed) -> dict[str, Any]:
    call.server.pace.speed = wanted.speed
    return _pace(call)


@command("server.step", "admin")
async def step(call: Call, wanted: Step) -> dict[str, Any]:
    """Runs that many ticks more, as fast as the loop can, and answers when they are done."""
    call.server.pace.steps += wanted.ticks
    await _until_stepped(call)
    return _pace(call)


@command("server.seek", "admin")
async def seek(call: Call, wanted: Seek) -> dict[str, Any]:
    server = call.server
    if not isinstance(stage := server.stage, ReplayStage):
        raise InputError("only a replay can seek: see `lanelife replay --serve`")
    goal, paused = min(wanted.tick, stage.playback.last_tick), server.pace.paused
    stage.playback.start_at(stage.playback.keyframe_before(goal))
    stage.step(0)
    server.pace.paused, server.pace.steps = True, max(0, goal - stage.world.tick)
    await _until_stepped(call)
    server.pace.paused = paused
    return _pace(call)


@command("server.save", "admin")
async def save(call: Call) -> dict[str, Any]:
    recorder = _recorder(call)
    await _written(lambda then: recorder.when_saved(then, keyframe=True))
    return {"file": str(recorder.path), "tick": recorder.saved_tick}


@command("server.backup", "admin")
async def backup(call: Call, wanted: Backup) -> dict[str, Any]:
    recorder = _recorder(call)
    if "\0" in wanted.file or not Path(wanted.file).name:
        raise InputError("a backup needs the name of a file")
    target = recorder.path.parent / wanted.file
    if recorder.failure is None:
        await save(call)
    await _written(lambda then: recorder.backup(target, then))
    return {"file": str(target), "tick": recorder.saved_tick}


@command("server.reload", "admin")
async def reload(call: Call) -> dict[str, Any]:
    if not isinstance(stage := call.server.stage, LiveStage):
        raise InputError("a replay runs no mods")
    async with call.server.editing:
        stage.runner.reload(await trio.to_thread.run_sync(stage.runner.prepare_reload))
        await call.server.next_step()  # which applies its commands
    if stage.recorder is not None:
        await _written(stage.recorder.when_saved)
    return {"mods": [{"name": mod.name, "version": mod.version} for mod in stage.runner.mods]}


@command("server.stop", "admin")
def stop(call: Call) -> dict[str, Any]:
    call.server.stopping = True
    return {"tick": call.server.world.tick}


@command("server.audit", "admin")
def audit(call: Call) -> None:
    """From now on, a "truth" event follows each of this connection's snapshots."""
    call.server.streams.audited.add(call.session.seat)


def _pace(call: Call) -> dict[str, Any]:
    return {
        "tick": call.server.world.tick,
        "paused": call.server.pace.paused,
        "speed": call.server.pace.speed,
    }


async def _until_stepped(call: Call) -> None:
    while call.server.pace.steps:  # noqa: ASYNC110 (the loop has no other reason to signal)
        await trio.sleep(1 / call.server.beat_rate)


def _recorder(call: Call) -> Recorder:
    if call.server.stage.recorder is None:
        raise InputError("this server keeps no save")
    return call.server.stage.recorder


async def _written(start: Callable[[Saved], None]) -> None:
    send, receive = trio.open_memory_channel[str | None](1)
    start(send.send_nowait)
    if failure := await receive.receive():
        raise InputError(failure)
