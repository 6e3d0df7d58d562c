import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from lanelife.kernel.errors import InputError
from lanelife.server.cli.commands import app
from lanelife.server.hosting.config import bundled_town
from support.display import need_display, need_opengl, share_near
from support.serving import FAR, PATIENCE, admin_of, do, serving, snapshots, write_scene

TOWN = bundled_town()
SMALL = ("--size", "240x150")  # a viewer draws as fast as it can

# The program, with a user who closes the window when a paused world has had time to show.
CLOSED_ON_PAUSE = """
import pyglet
from lanelife.server.cli import app, viewing

def show(window, client, *arguments, show=viewing._show, **options):
    seen = set()

    def look(_):
        if client.replica.sequence and not client.replica.pace:
            seen.add(client.snapshots)
        if len(seen) > 10:
            window.dispatch_event("on_close")

    pyglet.clock.schedule_interval(look, 0.1)
    return show(window, client, *arguments, **options)

viewing._show = show
app.main()
"""


def start(*arguments, folder, program=("-m", "lanelife.server.cli"), **changes):
    """A change of None unsets that variable."""
    environment = os.environ | {"LANELIFE_DATA": str(folder / "data")} | changes
    return subprocess.Popen(
        [sys.executable, *program, *map(str, arguments)],
        env={name: value for name, value in environment.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, status=0):
    output, errors = process.communicate(timeout=600)
    assert "Traceback" not in errors, errors
    assert process.returncode == status, errors
    return output, errors


def test_two_viewers_at_one_spot_see_the_same_cars_and_a_distant_one_sees_none_of_them(tmp_path):
    need_display()
    with serving(tmp_path) as server, admin_of(server) as admin:

        def viewer(x):
            flags = ("--at", f"{x},0", "--seconds", 600, "--json", *SMALL)  # it finds the local server
            return start("view", *flags, folder=tmp_path, program=("-c", CLOSED_ON_PAUSE))

        def wait_for(players):
            while len(admin.replica.players) != players:
                assert all(each.poll() is None for each in viewers), [
                    each.stderr.read() for each in viewers if each.poll()
                ]
                snapshots(1, admin)

        # From the middle the whole grid is in range. At the rim, what a client has depends on when it came.
        viewers = [viewer(0), viewer(0), viewer(FAR), doomed := viewer(0)]
        try:
            wait_for(4)
            snapshots(2, admin)
        finally:
            doomed.kill()
            doomed.communicate()
            do(admin, "server.pause", paused=True)
        first, second, distant = (json.loads(finish(each)[0]) for each in viewers[:3])
    assert first["link"] == second["link"] == distant["link"] == "connected"
    assert min(len(each["agents"]["car"]) for each in (first, distant)) > 10
    assert min(first["drawn"], distant["drawn"]) > 0
    assert first["tick"] == second["tick"] and first["agents"] == second["agents"]
    assert not set(first["agents"]["car"]) & set(distant["agents"]["car"])


def test_a_shot_needs_no_display(tmp_path):
    need_opengl(windowless=True)
    aim = (
        "--camera",
        "0,400,1",
        "--look",
        "0,0,0",
        "--ticks",
        30,
        "--size",
        "400x300",
        "--quality",
        " Medium",
    )
    names = {"a.png": (), "heat.JPG": ("--thermal",)}
    scene = write_scene(tmp_path)
    for process in [
        start("shot", scene, *aim, *more, "--out", tmp_path / name, folder=tmp_path, DISPLAY=None)
        for name, more in names.items()
    ]:
        finish(process)
    first, thermal = (np.array(Image.open(tmp_path / name)).astype(int) for name in names)
    assert first.shape == (300, 400, 3)
    assert share_near(first[148:152], (90, 90, 95), 30) > 0.5  # the street through the middle
    assert (first[80, 130, 1] > first[80, 130, [0, 2]]).all()  # grass
    assert thermal.mean() < first.mean() / 2


def test_with_no_opengl_the_message_names_what_to_install(tmp_path):
    if sys.platform != "linux":
        pytest.skip("only Linux can hide its drivers")
    hidden = {"DISPLAY": None, "__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")}
    _, errors = finish(
        start("shot", write_scene(tmp_path), "--out", tmp_path / "a.png", folder=tmp_path, **hidden), 1
    )
    assert "apt install" in errors
    assert not (tmp_path / "a.png").exists()


def test_the_demo_runs_headless_where_there_is_no_display(tmp_path):
    if sys.platform != "linux":
        pytest.skip("only Linux can lack a display")
    output, errors = finish(start("demo", "--seconds", 1, "--mod", "cyclists", folder=tmp_path, DISPLAY=None))
    assert "cyclist" in output
    assert "running headless" in errors
    assert "players 3, car " in output
    assert not (tmp_path / "data").exists()


def test_the_tour_reports_the_experiments_that_it_ran(tmp_path):
    lines = finish(start("demo", "--tour", "--headless", folder=tmp_path))[0].splitlines()
    measured = [line.partition(".")[0] for line in lines if "95% interval" in line]
    assert measured == ["One signal", "A green wave"]
    assert lines[-1].count("s of delay a car") == 2


def test_the_demo_opens_a_window(tmp_path):
    need_display()
    demo = start("demo", "--seconds", 2, *SMALL, folder=tmp_path)
    subprocess.run(
        ["xdotool", "search", "--sync", "--name", "Lanelife"],
        check=True,
        timeout=PATIENCE,
        capture_output=True,
    )
    assert "headless" not in finish(demo)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("view",), "server"),
        (("view", "--at", "1;2"), "--at: expected X,Z"),
        (("view", "--quality", "best"), "one of minimum, low"),
        (("view", "--seconds", "nan"), "--seconds"),
        (("demo", "--size", "9x99999"), "--size: expected WxH"),
        (("shot", TOWN, "--out", "a.gif"), "a.gif"),
        (("shot", TOWN, "--out", "a.png", "--camera", "1,inf,3"), "--camera: expected X,Y,Z"),
        (("shot", TOWN, "--out", "a.png", "--camera", "1,2,3", "--look", "1,2,3"), "the same point"),
    ],
)
def test_a_mistake_is_named(tmp_path, monkeypatch, arguments, message):
    monkeypatch.setenv("LANELIFE_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    error = CliRunner().invoke(app, list(map(str, arguments))).exception
    assert isinstance(error, InputError)
    assert message in str(error)
