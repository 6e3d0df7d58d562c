"""Hardships for a real server. The tests run them briefly, and benchmarks/operating.py at full size."""

import itertools
import multiprocessing
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import psutil
import zmq
from attrs import evolve

from lanelife.clients.bots import bots_in_background
from lanelife.clients.library import Client
from lanelife.server.monitoring.usage import ProcessTree
from support.bad_messages import bad_messages
from support.delay import delaying_proxy
from support.serving import Raw, admin_of, ask, child_of, do, idle, joined, serving, snapshots, until, verify
from support.wire import WireClient

ROOMY = """
limits.messagesPerSecond = 1_000_000
limits.commandsPerSecond = 1e6
limits.teleportSeconds = 1e-6
"""


def kills(folder, times, seed=1):
    """Each run adds observers until SIGKILL comes, and the next must have every one that was confirmed."""
    chooser, numbers = random.Random(seed), itertools.count(-1000, -1)
    confirmed, last_tick, behind, lost = set(), 0, [], 0
    for _ in range(times + 1):
        with (
            serving(folder, "save.keyframeSeconds = 1\n", save=folder / "save") as server,
            admin_of(server) as admin,
        ):
            status = ask(admin, "server")
            behind.append((last_tick - (status["tick"] - status["beats"])) / status["tick_rate"])
            lost += len(confirmed - {each["id"] for each in ask(admin, "observers")})
            pendings, end = {}, time.monotonic() + chooser.uniform(0.3, 1.5)
            quiet = chooser.choice([0, 0, 0, 2.5]) if times > 5 else 0  # then only the timer saves
            while time.monotonic() < end:
                observer = {
                    "observer": next(numbers),
                    "pos": [chooser.uniform(-200, 200), 0, 0],
                    "density": 0,
                }
                pendings[observer["observer"]] = admin.command("observer.add", observer)
                idle(chooser.uniform(0, 0.1), admin)
            until(lambda sent=pendings: any(each.done for each in sent.values()), admin)
            idle(quiet, admin)
            server.process.kill()
            idle(0.05, admin)
            confirmed |= {number for number, each in pendings.items() if each.done and each.refusal is None}
            last_tick = admin.replica.tick
    return {
        "confirmed": len(confirmed),
        "lost": lost,
        "most_behind_s": max(behind),
        "replays": verify(folder / "save")["verified"],
    }


def child_kills(folder, times, seed=1, world=None):
    """Kills the world process or the gateway at random, while an admin and a player send commands."""
    chooser, numbers, resumed_after = (
        random.Random(seed),
        itertools.count(-1000, -1),
        {"world": [], "gateway": []},
    )
    with (
        serving(folder, ROOMY + "save.keyframeSeconds = 1\n", world, save=folder / "save") as server,
        admin_of(server) as admin,
        joined(server.guest_invite) as player,
    ):
        me, added, bodies = player.replica.welcome.player, {}, []

        def keep_busy(seconds):
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                observer = {"observer": next(numbers), "pos": [0, 0, 0], "density": 0}
                added[observer["observer"]] = admin.command("observer.add", observer)
                bodies.append(player.command("observer.body", {"type": "base.van"}))
                idle(chooser.uniform(0, 0.1), admin, player)

        for name in (
            chooser.sample(["world", "gateway"] * times, times) if times > 2 else ["world", "gateway"]
        ):
            victim, welcome = child_of(admin, name), player.replica.welcome
            keep_busy(chooser.uniform(0.1, 0.6))
            victim.kill()
            killed = time.monotonic()
            keep_busy(0.1)
            until(
                lambda w=welcome: player.replica.welcome is not w and player.replica.sequence, admin, player
            )
            resumed_after[name].append(round(time.monotonic() - killed, 2))
            assert (player.replica.welcome.player, player.replica.welcome.resumed) == (me, True)
            until(lambda: all(each.done for each in (*added.values(), *bodies)), admin, player)
        observers = {each["id"]: each for each in ask(admin, "observers")}
    confirmed = {number for number, each in added.items() if each.refusal is None}
    ids = [each.result for each in bodies]
    return {
        "confirmed": len(confirmed) + len(ids),
        "refused": [each.refusal for each in (*added.values(), *bodies) if each.refusal],
        "lost": len(confirmed - observers.keys())
        + (observers[me]["body"] != ids[-1])
        + len(ids)
        - len(set(ids)),
        "most_seconds_to_resume": {name: max(each) for name, each in resumed_after.items() if each},
        "replays": verify(folder / "save")["verified"],
    }


def endless_multipart(invite, seconds, connections=20):
    """Each connection sends empty frames that all say more follow, and comes back whenever it is cut."""

    def send(end):
        while time.monotonic() < end:
            with suppress(OSError), WireClient(invite) as wire:
                while time.monotonic() < end:
                    wire.socket.sendall(
                        b"".join(wire.frame(b"", more=True) for _ in range(64)) * wire.repeats
                    )

    end = time.monotonic() + seconds
    with ThreadPoolExecutor(connections) as threads:
        list(threads.map(send, [end] * connections))


@contextmanager
def in_process(function, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments, daemon=True)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def watch(invite, tick):
    with Client(invite, name="Watcher") as client:
        while True:
            client.poll()
            tick.value = client.replica.tick if client.replica.sequence else 0
            time.sleep(0.005)


def flood(invite, seconds):
    """It comes back each time that it is thrown out."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        with Raw(invite) as raw, suppress(zmq.Again):
            raw.hello()
            raw.socket.sndtimeo = 100
            for number in itertools.count():
                raw.command(number, "player.ring")
                if number % 1000 == 0 and (
                    time.monotonic() > end or any(m.get("final") for m in raw.drain())
                ):
                    break


def churn(invite, cycles):
    for _ in range(cycles):
        with joined(invite) as client:
            assert not client.replica.welcome.resumed, "it had to connect twice"


def _rate(client, wait):
    count, began = client.snapshots, time.monotonic()
    wait()
    return round((client.snapshots - count) / (time.monotonic() - began), 2)


def frozen(server, seconds):
    tick = multiprocessing.get_context("spawn").Value("q", 0, lock=False)
    with joined(server.guest_invite) as other, in_process(watch, server.guest_invite, tick) as process:
        until(lambda: tick.value, other)
        psutil.Process(process.pid).send_signal(signal.SIGSTOP)
        rate = _rate(other, lambda: idle(seconds, other))
        psutil.Process(process.pid).send_signal(signal.SIGCONT)
        thawed = time.monotonic()
        until(lambda: tick.value >= other.replica.tick, other)
        return {"others_rate": rate, "current_after_s": round(time.monotonic() - thawed, 3)}


def beside(server, nuisance=None, amount=0):
    """The snapshot rate of a steady player, and the server's memory, while a nuisance runs to its end."""
    with joined(server.guest_invite) as other, admin_of(server) as admin:
        before, sizes, tree = ask(admin, "server")["rss_mb"], [], ProcessTree(server.process.pid)
        with in_process(
            nuisance or time.sleep, *([server.guest_invite] if nuisance else []), amount
        ) as process:

            def wait():
                while process.is_alive():
                    idle(0.2, other, admin)
                    sizes.append(tree.megabytes())

            rate = _rate(other, wait)
            assert process.exitcode == 0
        return {
            "others_rate": rate,
            "rss_mb": (before, ask(admin, "server")["rss_mb"]),
            "peak_mb": max(sizes),
        }


def delayed(server, seconds):
    with (
        delaying_proxy(server.invite.port, delay=0.15, jitter=0.05) as port,
        joined(evolve(server.guest_invite, port=port)) as client,
    ):
        snapshots(5, client)
        first = client.snapshots, client.replica.tick
        rate = _rate(client, lambda: idle(seconds, client))
        ticks = client.replica.tick - first[1]
        return {"snapshot_rate": rate, "per_30_ticks": round((client.snapshots - first[0]) * 30 / ticks, 2)}


def bad_input(server, count, seed=1):
    """From an admin, a player and a stranger in turn, to a paused server whose config is ROOMY."""
    with admin_of(server) as admin, ExitStack() as cleanup:
        senders = [cleanup.enter_context(Raw(each)) for each in (server.invite, *[server.guest_invite] * 2)]
        for sender in senders[:2]:
            sender.hello()
        do(admin, "server.pause")
        before, answers = ask(admin, "hash"), []
        streams = [bad_messages(sender.session, seed + index) for index, sender in enumerate(senders)]
        for number in range(count):
            senders[number % 3].socket.send_multipart(next(streams[number % 3]))
            if number % 600 == 599 or number == count - 1:
                answers += _answers(senders)
                admin.poll()
        unchanged = ask(admin, "hash") == before
        faults = ask(admin, "server")["refusals"].get("fault", 0)
        do(admin, "server.pause", paused=False)
    accepted = [each for each in answers if each["type"] == "reply" and each["refusal"] is None]
    return {
        "sent": count,
        "answered": len(answers),
        "accepted": accepted[:5],
        "faults": faults,
        "unchanged": unchanged,
    }


def _answers(senders):
    """A report of this length draws a refusal that nothing else does, and so marks the end of the batch."""
    answers = []
    for sender in senders:
        sender.socket.send(b"\2" + bytes(999))
    for sender in senders:
        with suppress(zmq.Again):
            while "not 1000" not in (answer := sender.expect("reply", "refused", "rejoin")).get("reason", ""):
                answers.append(answer)
    return answers


def game(folder, bots, seconds, world=None):
    """Bots drive while spectators come and go. Then the save is replayed."""
    with serving(folder, world=world, save=folder / "game") as server, admin_of(server) as admin:

        def count_bodies():
            return sum(each["body"] is not None for each in ask(admin, "observers"))

        with bots_in_background(server.guest_invite, bots):
            end, visits = time.monotonic() + seconds, 0
            while time.monotonic() < end:
                with joined(server.guest_invite, spectate=True) as spectator:
                    idle(0.3, spectator, admin)
                visits += 1
            until(count_bodies)
            do(admin, "server.pause")
            bodies = count_bodies()
        until(lambda: not ask(admin, "server")["players"])
        live = ask(admin, "hash")
    replayed = verify(folder / "game")
    return {"bodies": bodies, "spectator_visits": visits, "live": live, "replayed": replayed}
