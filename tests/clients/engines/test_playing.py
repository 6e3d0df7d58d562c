"""The libraries against a real server."""

import base64
import json
import math
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lanelife.clients.protocol.records import Footing
from support.browser import chromium, tab_at
from support.declarations import write_library
from support.documents import write_json
from support.engines import tool, validated
from support.pages import ROOT
from support.serving import admin_of, child_of, do, ids, joined, serving, until, write_scene
from support.web import get

EXAMPLE = ROOT / "docs/examples/three.html"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The address of a game's own site, which has the example as the manual sets it up."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(EXAMPLE, folder)
    write_library(folder / "lanelife.js")
    (folder / "node_modules").symlink_to(ROOT / "node_modules")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory, site):
    folder = tmp_path_factory.mktemp("server")
    world = write_scene(folder, xs=[0], policy={"parked": {"enabled": True}})
    scene = json.loads(world.read_text())
    scene["ambient"]["network"]["ways"][0]["subclass"] = "residential"  # 170 m north of the start
    with serving(folder, f'guests = "none"\nweb.origins = ["{site}"]\n', write_json(world, scene)) as server:
        yield server


@pytest.fixture
def admin(server):
    with admin_of(server) as admin:
        yield admin


@pytest.fixture
def link(admin):
    return do(admin, "server.invite", role="player")["link"]


def own_body(state):
    return next((each for each in state.agents if each["owner"] == state.welcome["player"]), None)


def test_a_player_drives_and_chats_and_others_see_it(puppet, server, admin, link):
    player = puppet.join(link, name="Åsa 🚕", pos=[20, 0, 20]).welcome["player"]
    body = puppet.command("observer.body", type="base.sedan", pos=[40, 0, 40])["result"]
    puppet.do("move_body", pos=[42.5, 0, 41], heading=1.0, speed=0)
    with joined(server.invite, spectate=True, pos=(20, 0, 20)) as other:

        def sees_the_body():
            rows = other.replica.agents_at(other.replica.tick)
            return any(
                math.dist(at, (42.5, 41)) < 0.1 for at in rows[rows["id"] == body][["x", "z"]].tolist()
            )

        until(sees_the_body, other)
        assert other.replica.players[player] == "Åsa 🚕"
        puppet.state(lambda state: len(ids(other) & {it["id"] for it in state.agents}) > 10, other)
        state = puppet.state(own_body)
        assert own_body(state)["id"] == body and state.players[str(player)] == "Åsa 🚕"
        assert puppet.outcome(puppet.do("say_half_an_emoji")) == {"result": None}
        until(lambda: other.replica.game.chat, other)
        assert other.replica.game.chat[0]["text"] == "a\ufffd"
    do(admin, "hud.show", key="score", text="<b>1</b>", to=player)
    do(admin, "hud.send", event="race.lap", data={"lap": 2}, to=player)
    state = puppet.state(
        lambda state: state.shown and {"name": "race.lap", "data": {"lap": 2}} in state.events
    )
    assert [each["text"] for each in state.shown.values()] == ["<b>1</b>"]
    puppet.do("hide", hide=["car", "parked"])
    cars = {each["id"] for each in state.agents} - {body}
    puppet.state(lambda state: len(state.agents) <= 1 and cars <= set(state.gone))
    puppet.do("close")
    until(lambda: player not in admin.replica.players, admin)
    assert puppet.command("player.horn") == {"refusal": "the client is closed"}


def test_a_prop_and_a_lent_car_are_told_from_traffic(puppet, admin, link):
    def has(agent, footing):
        return lambda state: any((it["id"], it["footing"]) == (agent, footing) for it in state.agents)

    puppet.join(link, pos=[20, 0, 20])
    cone = do(admin, "prop.place", type="base.cone", at=[70, 0, 70])
    state = puppet.state(has(cone, Footing.PROP))
    traffic = [each for each in state.agents if not each["owner"] and not each["footing"]]
    car = min(traffic, key=lambda each: math.dist((each["x"], each["z"]), (20, 20)))["id"]
    pose = puppet.command("agent.detach", agent=car)["result"]
    puppet.state(has(car, Footing.LENT))
    assert "result" in puppet.command("agent.move", agent=car, **pose)
    ending = puppet.command("agent.attach", agent=car)["result"]
    puppet.state(has(car, Footing[ending.upper()]))


def test_parked_cars_are_those_that_others_see_and_one_can_be_taken(puppet, server, link):
    def parked(state):
        return {
            each["id"]: (each["x"], each["z"]) for each in state.agents if each["footing"] == Footing.PARKED
        }

    place = [60, 0, -145]
    puppet.join(link, pos=place)
    with joined(server.invite, spectate=True, pos=place) as other:

        def agrees(state):
            rows = other.replica.agents_at(other.replica.tick)
            theirs, ours = rows[rows["footing"] == Footing.PARKED][["id", "x", "z"]].tolist(), parked(state)
            is_same = all(math.dist(ours.get(car, (0, 0)), at) < 0.01 for car, *at in theirs)
            return is_same and len(ours) == len(theirs) > 10

        cars = parked(puppet.state(agrees, other))
        car = min(cars, key=lambda each: math.dist(cars[each], place[::2]))
        assert puppet.command("observer.take", agent=car) == {"result": car}
        state = puppet.state(
            lambda state: own_body(state) and car not in parked(state) and agrees(state), other
        )
        assert [each["id"] for each in state.agents].count(car) == 1


def test_requests_that_cannot_be_served_say_why(puppet, link):
    puppet.join(link)
    assert "admin" in puppet.command("server.stop")["refusal"]
    assert "the limit is" in puppet.command("chat.say", text="é" * 100_000)["refusal"]
    assert puppet.outcome(puppet.do("send_nan"))["refusal"].endswith("payload.text[0]")
    assert puppet.outcome(puppet.do("query", name="status", payload={}))["result"]["tick_rate"] == 30


def test_models_and_scenery_are_fetched_with_the_token(puppet, link):
    puppet.join(link)
    chunk = puppet.state(lambda state: state.chunks).chunks[0]
    for number in puppet.do("model", type=0), puppet.do("scenery", chunk=chunk):
        assert base64.b64decode(puppet.outcome(number)["result"]).startswith(b"glTF")
    assert "no such chunk" in puppet.outcome(puppet.do("scenery", chunk="999_999"))["refusal"]


def test_what_is_served_is_valid_gltf(server, admin, tmp_path):
    paths = [f"types/{each.name}" for each in admin.replica.catalog.types] + ["chunks/-2_-1", "chunks/0_0"]
    files = []
    for path in *paths, *(f"raw/{each}" for each in (paths[0], paths[-1], "fixtures")):
        files.append(tmp_path / f"{len(files)}.glb")
        files[-1].write_bytes(get(server.web, f"/{path}.glb", server.invite.token).data)
    assert all(each["faults"] == [] and each["triangles"] for each in validated(*files))


def test_the_example_puts_traffic_into_a_three_js_scene(site, link):
    tool("three")
    assert len(EXAMPLE.read_text().splitlines()) < 60
    small = {"viewport": {"width": 320, "height": 200}}
    with chromium() as browser, tab_at(browser, f"{site}/three.html#{link}", small) as tab:
        page = tab.page
        page.wait_for_function("window.scene?.getObjectByName('chunk_0_0')")
        page.wait_for_function("[...objects.values()].filter((it) => it.children.length).length > 10")
        page.evaluate("window.places = [...objects.values()].map((it) => [it, it.position.clone()]), 0")
        page.wait_for_function("places.some(([it, before]) => it.position.distanceTo(before) > 0.5)")
        red, green, blue = tab.picture().reshape(-1, 3).T
        is_grass, is_road = green > red + 10, abs(red - blue) + abs(red - green) < 25
        assert is_grass.mean() > 0.2 and is_road.mean() > 0.02
        assert len(page.evaluate("Object.values(localStorage)")[0]) == 32  # the player's lasting secret


def test_a_refusal_is_for_good_and_has_its_reason(puppet, server, admin, link):
    assert "needs an invite" in puppet.join(server.web).refusal
    assert "unknown or was revoked" in puppet.join(f"{link}x").refusal
    puppet.join(link, name="Rude")
    do(admin, "server.kick", who="Rude", reason="manners")
    assert "manners" in puppet.state(lambda state: state.link == "refused").refusal


def test_scenery_follows_an_edit(start, admin, link):
    with start("javascript") as puppet:
        puppet.join(link, pos=[20, 0, 20])
        puppet.do("follow_scenery")
        until(lambda: {"0_0", "-1_-1"} <= (puppet.do("loaded") or {}).keys(), admin)
        before = puppet.do("loaded")
        way = {"id": "new", "class": "road", "points": [[60, 60], [100, 100]]}
        do(admin, "network.edit", add=[way])
        until(lambda: (puppet.do("loaded") or before)["0_0"] != before["0_0"], admin)


def test_players_resume_when_the_gateway_restarts(start, admin, link):
    with start("javascript") as first, start("csharp") as second:
        players = {each: each.join(link).welcome["player"] for each in (first, second)}
        bodies = {each: each.command("observer.body", type="base.sedan")["result"] for each in players}
        child_of(admin, "gateway").kill()
        asked = {each: each.do("command", name="chat.say", payload={"text": "back"}) for each in players}
        for puppet, player in players.items():
            assert "result" in puppet.outcome(asked[puppet])
            state = puppet.state(lambda state: state.sequence and own_body(state))
            assert state.welcome["resumed"] and state.welcome["player"] == player and state.problem is None
            assert own_body(state)["id"] == bodies[puppet]
