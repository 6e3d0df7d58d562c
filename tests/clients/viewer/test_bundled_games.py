"""The bundled games in the real window, each played to a result by key presses."""

import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from lanelife.clients.meshes.primitives import places, rgb
from lanelife.mods.loading.finding import bundled_mods
from support.display import desk, need_display, share_near
from support.documents import write_json
from support.serving import admin_of, do, serving

STREET = {"class": "road", "subclass": "residential", "points": [[-500, 0], [500, 0]]}


@contextmanager
def playing(folder, game, **distances):
    """Ada on one long street, facing east. The game's distances are cut down, as she drives in real time."""
    need_display()
    script = shutil.copytree(bundled_mods()[game], folder / "game") / "script.py"
    shorter = "".join(f"{name} = {value}\n" for name, value in distances.items())
    script.write_text(script.read_text().replace("mod = Mod()\n", f"mod = Mod()\n{shorter}"))
    network = {"format": "lanelife/network@1", "sidewalks": True, "ways": [STREET]}
    arguments = ["--mod", script.parent, "--policy", '{"car": {"max": 0}, "pedestrian": {"max": 0}}']
    with (
        serving(folder, world=write_json(folder / "street.json", network), arguments=arguments) as server,
        desk(server.guest_invite, "minimum", name="Ada") as window,
        admin_of(server) as admin,
    ):
        window.others.append(admin)
        window.wait(lambda: window.session.game.items and window.session.scene.map_meshes.complete)
        player = window.session.replica.welcome.player
        body = do(
            admin, "observer.body", observer=player, type="base.van", pos=[0, 0, 1.65], heading=np.pi / 2
        )
        window.wait(lambda: window.session.player_body.agent == body)
        yield window, admin


def says(window, key, words):
    return words in window.session.game.items.get(key, {}).get("text", "")


def walkers(window):
    agents, types = window.session.agents, window.session.replica.catalog.types
    return sum(types[each].role == "walker" for each in agents["type"][agents["alpha"] == 1])


def keep(pixels, name):
    """Writes a picture to look at, if LANELIFE_PICTURES names a folder."""
    if folder := os.environ.get("LANELIFE_PICTURES"):
        Image.fromarray(pixels[..., :3].astype(np.uint8)).save(Path(folder, f"{name}.png"))
    return pixels


def drive_to_the_marker(window):
    car, goal = window.session.player_body.car, window.session.game.items["taxi.goal"]["at"]
    with window.holding("w"):
        window.wait(lambda: car.pos[0] + car.speed**2 / 11 > goal[0] - 8)
    with window.holding("space"):
        window.wait(lambda: not car.velocity.any())


def test_taxi(tmp_path):
    with playing(tmp_path, "taxi", PICK_UP=(30, 31), TRIP=(40, 41)) as (window, _):
        van = window.session.player_body.agent
        window.xdotool("key", "j")
        window.wait(
            lambda: (
                says(window, "taxi.job", "Stop by") and window.session.player_body.agent not in (van, None)
            )
        )
        pixels = keep(window.until(lambda: walkers(window) == 1), "taxi-hailed")
        assert share_near(pixels, rgb(0xFFD21F)) > 0.002
        drive_to_the_marker(window)
        keep(window.frame(), "taxi-boarding")
        window.wait(lambda: says(window, "taxi.job", "Take your fare") and not walkers(window))
        assert share_near(keep(window.frame(), "taxi-riding"), rgb(0x3DDC84)) > 0
        drive_to_the_marker(window)
        window.wait(lambda: says(window, "taxi.job", "press J to be paid"))
        window.xdotool("key", "j")
        keep(window.until(lambda: walkers(window) == 1), "taxi-paid")
        assert re.fullmatch(r"1\. Ada: \$\d+", window.session.game.items["taxi.ranking"]["text"])
        assert any(words.startswith("Paid $") for _, words in window.session.notices)


def test_pursuit(tmp_path):
    with playing(tmp_path, "pursuit", DISPATCH=(160, 170)) as (window, admin):
        van = window.session.player_body.agent
        window.xdotool("key", "j")
        window.wait(
            lambda: (
                says(window, "pursuit.status", "Stole")
                and window.session.player_body.agent not in (van, None)
            )
        )
        with window.holding("w"):
            window.wait(lambda: says(window, "pursuit.status", "Speeding"))
        with window.holding("space"):
            window.wait(lambda: not window.session.player_body.car.velocity.any())
        do(admin, "server.pause")  # in steps, so that no slow frame can miss the arrest

        def step_until(words):
            while not says(window, "pursuit.status", words):
                tick = do(admin, "server.step", ticks=30)["tick"]
                assert tick < 30 * 600
                window.wait(lambda tick=tick: window.session.replica.tick >= tick)
            return window.frame()

        pixels = keep(step_until("under arrest"), "pursuit-held")
        police = window.session.agents[window.session.agents["beacon"]]
        assert np.linalg.norm(places(police) - window.session.player_body.car.pos, axis=1).min() < 15
        assert share_near(pixels, rgb(0x4F8CFF)) > 0
        keep(step_until("Busted"), "pursuit-busted")
        assert window.session.game.items["pursuit.top"]["text"] == "1. Ada: 0"
