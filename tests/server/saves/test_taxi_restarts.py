"""Four players play `taxi` on a real server, which is killed under them."""

import re
import subprocess
import sys
from contextlib import ExitStack

import psutil

from support.documents import write_json
from support.pages import ROOT
from support.serving import admin_of, ask, do, grid, joined, serving, until, verify

NAMES = ("Ada", "Bo", "Cy", "Di")


class Driver:
    """Presses J when the game says so, and has an admin put their cab at each marker."""

    def __init__(self, client, admin):
        self.client, self.admin, self.pending, self.goal = client, admin, None, None
        self.confirmed, self.money = 0, 0

    def count(self):
        """Adds up what the server's answers have said that they were paid."""
        if self.pending and str(self.pending.result).startswith("Paid"):
            self.confirmed += 1
            self.money += sum(map(int, re.findall(r"\d+", self.pending.result)))
        self.pending = None

    def play(self):
        self.client.poll()
        if self.pending and not self.pending.done:
            return
        self.count()
        shown = self.client.replica.game.shown
        line = shown.get("taxi.job", {}).get("text", "")
        if "press j" in line.lower():
            self.pending = self.client.command("taxi.work")
        elif (goal := shown.get("taxi.goal", {}).get("at")) not in (None, self.goal):
            self.goal, player = goal, self.client.replica.welcome.player
            do(self.admin, "observer.body", observer=player, type="taxi.cab", pos=goal)


def play(drivers, admin, fares):
    def all_are_paid():
        for driver in drivers:
            driver.play()
        return all(driver.confirmed >= each for driver, each in zip(drivers, fares, strict=True))

    do(admin, "server.speed", speed=8)
    until(all_are_paid, admin)


def kill(server):
    processes = [(top := psutil.Process(server.process.pid)), *top.children(recursive=True)]
    for process in processes:
        process.suspend()  # so that none sees another end, and saves
    for process in processes:
        process.kill()


def test_no_confirmed_fare_is_lost_in_a_kill_and_the_save_replays(tmp_path):
    network = {"format": "lanelife/network@1", "sidewalks": True, "ways": grid(0)}
    options = {
        "world": write_json(tmp_path / "streets.json", network),
        "arguments": ["--mod", "taxi"],
        "save": tmp_path / "save",
    }
    with ExitStack() as clients:
        with serving(tmp_path, **options) as server:
            admin, invite = clients.enter_context(admin_of(server)), server.guest_invite
            players = [joined(invite, name=name, secret=name.encode() * 8) for name in NAMES]
            drivers = [Driver(clients.enter_context(each), admin) for each in players]
            play(drivers, admin, [1] * len(NAMES))
            kill(server)
        welcomes = {client: client.replica.welcome for client in (admin, *(each.client for each in drivers))}
        with serving(tmp_path, port=invite.port, **options):
            until(lambda: all(each.replica.welcome is not was for each, was in welcomes.items()), *welcomes)
            for driver in drivers:
                driver.goal = None
            play(drivers, admin, [each.confirmed + 1 for each in drivers])
            until(lambda: all(each.pending is None or each.pending.done for each in drivers), *welcomes)
            example = [sys.executable, ROOT / "docs/examples/client.py", str(invite), "5"]
            assert "taxi.cab" in subprocess.run(example, capture_output=True, text=True, timeout=60).stdout
            final = ask(admin, "shown")["taxi.ranking"]["text"]
    for driver, name in zip(drivers, NAMES, strict=True):
        driver.count()
        assert re.search(rf"{name}: \$(\d+)", final)[1] == str(driver.money)
    assert verify(tmp_path / "save")["verified"]
