"""A whole game in the page: one player at a desk and one on a phone, each on one side of a street."""

import json
import math
import shutil
from contextlib import ExitStack
from importlib.resources import files

from support.browser import DESKTOP, PHONE, link_to, tab_at
from support.display import desk
from support.serving import serving

WAYS = [
    {"class": "road", "points": [[-400, 0], [400, 0]]},
    *({"class": "path", "points": [[-400, z], [400, z]]} for z in (-6, 6)),
]
NO_TRAFFIC = {"car": {"max": 0}}  # so that nobody need steer
STATE = """(({car}, [pin]) => car && pin && [
    (pin.pos[0] - car.pos[0]) * Math.sin(car.heading), car.speed
])(session.body, session.game.pins)"""


class Typist:
    def __init__(self, tab):
        self.tab, self._held = tab, None

    def work(self):
        self.tab.page.keyboard.press("j")

    def hold(self, pedal):
        keys = {"throttle": "w", "brake": "s", "handbrake": "Space"}
        if pedal != self._held:
            if self._held:
                self._lift(keys[self._held])
            self._press(keys[pedal], pedal)
            self._held = pedal

    def _press(self, key, pedal):
        self.tab.page.keyboard.down(key)

    def _lift(self, key):
        self.tab.page.keyboard.up(key)


class Toucher(Typist):
    def work(self):
        if self._held:
            self._held = self._lift(None)
        self.tab.page.get_by_role("button", name="Find a fare").tap()

    def _press(self, key, pedal):
        self.tab.until(lambda: self.tab.page.is_visible(f"#{pedal}"))
        self.tab.touch("Start", self.tab.middle_of(f"#{pedal}"))

    def _lift(self, key):
        self.tab.touch("End")


def drive_until_shown(drivers, text):
    """Each drives to their marker and stops there, until all have been told this."""

    def step():
        for each in drivers:
            ahead, speed = each.tab.read(STATE) or (0, 0)
            is_told = text in each.tab.page.inner_text("#game")
            is_short = abs(ahead) > 16 + speed**2 / 10 and abs(speed) < 9 and not is_told
            each.hold("handbrake" if not is_short else "throttle" if ahead > 0 else "brake")
            yield is_told and not speed

    drivers[0].tab.until(lambda: all([*step()]))


def test_two_players_finish_a_fare_across_a_restart(browser, tmp_path):
    network = {"format": "molen/transport-network@1", "ways": WAYS}
    scene = {
        "format": "molen/scene@3",
        "name": "street",
        "ambient": {"network": network, "policy": NO_TRAFFIC},
    }
    (world := tmp_path / "street.json").write_text(json.dumps(scene))
    shutil.copytree(files("lanelife.mods") / "taxi", tmp_path / "taxi")
    with (tmp_path / "taxi/script.py").open("a") as script:
        script.write("PICK_UP, TRIP, EXTRA_SECONDS = (28, 29), (35, 36), 600\n")
    options = {"world": world, "save": tmp_path / "save", "arguments": ["--mod", tmp_path / "taxi"]}

    with ExitStack() as running, ExitStack() as tabs:
        server = running.enter_context(serving(tmp_path, 'guests = "none"', **options))
        drivers = [
            kind(tabs.enter_context(tab_at(browser, f"{link_to(server, name=name)}&at={at}", device)))
            for kind, name, at, device in ((Typist, "Ada", "-80,2", DESKTOP), (Toucher, "Bo", "80,-2", PHONE))
        ]
        for each in drivers:
            each.tab.shows("#game", "Press J")
            each.work()
            each.tab.shows("#pins", "Taxi!")
            each.tab.until("session.body.car")
        starts = [each.tab.read("session.here") for each in drivers]
        drive_until_shown(drivers, "Take your fare")
        before = [
            each.tab.read("[session.client.welcome.player, session.body.agent, session.here]")
            for each in drivers
        ]

        with desk(server.invite, spectate=True) as window:
            for (_, body, here), start in zip(before, starts, strict=True):
                assert math.dist(here, start) > 4
                window.look_down_on(here)
                seen = window.session.camera_controller.find(body)
                assert math.dist((seen["x"], seen["z"]), here[::2]) < 0.3
                red, _, blue = window.color_at(window.frame(), [here[0], 1.4, here[2]])
                assert red > 150 > blue  # the cab's yellow
            assert window.hud.tags

        running.close()
        for each in drivers:
            each.tab.shows("#status", "Connection lost")
        options["arguments"] += ["--web", server.web.split("/")[2]]
        running.enter_context(serving(tmp_path, 'guests = "none"', port=server.invite.port, **options))
        for each, was in zip(drivers, before, strict=True):
            each.tab.until(lambda each=each: each.tab.page.is_hidden("#status"))
            assert each.tab.read("[session.client.welcome.player, session.body.agent]") == was[:2]
            # The browser itself reports each attempt to reach a server that is away, and no page can stop it.
            each.tab.complaints[:] = [line for line in each.tab.complaints if "net::ERR_" not in line]

        drive_until_shown(drivers, "press J to be paid")
        for each in drivers:
            each.work()
            each.tab.shows("#game", "You have $")
        assert all(name in drivers[1].tab.page.inner_text("#game") for name in ("Ada: $", "Bo: $"))
