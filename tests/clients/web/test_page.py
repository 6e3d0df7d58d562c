import itertools
import math

import pytest
import trustme

from lanelife.clients.meshes.primitives import forward, rgb, rightward
from lanelife.server.hosting.config import bundled_town
from support.browser import DESKTOP, PHONE, link_to, tab_at
from support.display import share_near
from support.models import write_cart_mod
from support.serving import admin_of, ask, do, joined, serving

KERB = (20, 0)
MARKUP = "<img src=x onerror=alert(1)>"
BYTES = """performance.getEntries()
    .reduce((sum, each) => sum + (each.transferSize ?? 0), session.client.bytesReceived)"""
DEVICES = """
window.pad = {mapping: "standard", axes: [0, 0, 0, 0], buttons: Array.from({length: 16}, () => ({value: 0}))};
navigator.getGamepads = () => [null, pad];
window.sounded = [];
const { start } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function () { sounded.push(this.buffer.duration); start.call(this); };
"""
EVERY_SHADER = """import("./rendering/gpu.js").then(({ Programs }) => {
    const programs = new Programs(picture.getContext("webgl2"), session.shading);
    programs.isNight = true;
    const names = Object.keys(session.shading.shaders).filter((name) => name !== "common");
    return names.map((name) => programs.use(name, session.shading.tiers.at(-1))).length;
})"""
CONTROLS = """[...document.querySelectorAll("#hud :is(button, input, canvas), #steering, #speed, #title")]
    .filter((each) => each.checkVisibility()).map((each) => each.getBoundingClientRect().toJSON())"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("town"), 'guests = "none"\nweb.certificate = "site.pem"'
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    arguments = ["--mod", write_cart_mod(folder, weight=0), "--policy", '{"parked": {"turnover": 0}}']
    with serving(folder, config, bundled_town(), arguments=arguments) as server:
        yield server


def first_visit(tab, server):
    tab.until("session.renderer.agents.drawn")
    assert tab.read(BYTES) < 3e6
    assert "token" not in tab.page.url
    tab.settle()
    with admin_of(server) as admin:
        tab.others.append(admin)
        do(admin, "server.pause", paused=True)
        tab.shows("#readings", "paused")
        busy = tab.picture()
        tab.read("session.client.setView({range: 0})")
        tab.until("!session.agents.length")
        changed = (abs(tab.picture() - busy).max(axis=2) > 40).mean()
        tab.read("session.client.setView({range: 1})")
        do(admin, "server.pause", paused=False)
        tab.others.remove(admin)
    assert 0.0005 < changed < 0.1  # the traffic
    assert ((busy[..., 0] > 170) & (busy[..., 2] < 100)).mean() > 0.01  # tiled roofs
    tab.until("session.agents.length")


def check_layout(tab):
    """Every control is on the screen, has a name, and covers no other."""
    boxes, size = tab.read(CONTROLS), tab.page.viewport_size
    assert all(0 <= each["left"] < each["right"] <= size["width"] for each in boxes)
    assert all(0 <= each["top"] < each["bottom"] <= size["height"] for each in boxes)
    for a, b in itertools.combinations(boxes, 2):
        assert (
            max(
                a["left"] - b["right"], b["left"] - a["right"], a["top"] - b["bottom"], b["top"] - a["bottom"]
            )
            > -1
        )
    nodes = tab.devtools.send("Accessibility.getFullAXTree")["nodes"]
    controls = [each for each in nodes if each.get("role", {}).get("value") in ("button", "textbox")]
    assert len(controls) > 8 and all(each["name"]["value"] for each in controls)


def look_at(tab, agent, tilt, distance, turn=0):
    """The middle of the picture, once the camera has got to an agent."""
    tab.until(f"session.client.agent({agent})?.alpha === 1")
    steps = (
        f"(({{x, y, z}}) => session.camera.target = [x, y, z])(session.client.agent({agent}))",
        f"session.controller.follow({agent})",
        f"Object.assign(session.camera, {{tilt: {tilt}, distance: {distance}}}).turn({turn}, 0)",
    )
    tab.read(", ".join(steps))  # at once, or a frame would take the camera back to the last agent
    return tab.picture()[100:250, 200:310]


def see_the_city(tab, admin):
    """A trailer and a line's number are drawn."""
    is_bus = "it.line && !it.consist && !it.y && it.left === Infinity"
    buses = f"session.agents.filter((it) => {is_bus}).map((it) => it.id)"
    do(admin, "server.pause", paused=True)

    def has_buses():
        tick = do(admin, "server.step", ticks=90)["tick"]
        tab.until(f"session.client.tick >= {tick}")
        return tab.read(f"{buses}.length > 1")

    tab.until(has_buses)
    tractor = do(admin, "agent.spawn", type="base.tractor", at=[20, 6], speed=0, keep=True)
    do(admin, "server.step", ticks=1)
    assert share_near(look_at(tab, tractor + 1, 1.5, 12), (250, 250, 240), 15) > 0.2  # its roof
    assert tab.read(f"session.client.agent({tractor + 1}).consist") == tractor
    fronts = (look_at(tab, bus, 0.05, 11, math.pi) for bus in tab.read(buses))  # one may stand in a queue
    assert any(share_near(front, (255, 198, 72), 10) > 0.001 for front in fronts)
    do(admin, "server.pause", paused=False)


def take_a_parked_car(tab, admin):
    tab.read("session.controller.follow(session.body.agent)")
    of_its_class = "session.client.catalog.classes[it.agentClass].name === 'parked'"
    is_there = (
        f"it.id >= 2 ** 52 && Math.hypot(it.x - {KERB[0]}, it.z - {KERB[1]}) < 100"  # and not left by Ada
    )
    cars = tab.until(
        f"((all) => all.length && all)(session.agents.filter((it) => {of_its_class} && {is_there}))"
    )
    car = min(cars, key=lambda each: math.dist((each["x"], each["z"]), KERB))
    paint = rgb(car["color"])
    assert share_near(look_at(tab, car["id"], 1.5, 8), paint, 35) > 0.1
    player, door = tab.read("session.client.welcome.player"), [car[axis] for axis in "xyz"]
    door += rightward(forward(float(car["heading"]))) * 1.3  # where nothing that passes is nearer
    walker = do(admin, "observer.body", observer=player, type="base.adult", pos=door.tolist())
    tab.until(f"session.body.agent === {walker}")
    tab.page.keyboard.press("e")
    tab.until(f"session.body.role === 'car' && session.body.agent === {car['id']}")


def ride_a_bus(tab, admin):
    bus = do(admin, "agent.spawn", type="base.bus", at=tab.read("session.here")[::2], speed=0, keep=True)
    do(admin, "agent.steer", agents=[bus], speed=[0])
    x, z, heading, length = map(ask(admin, "agent", id=bus).get, ("x", "z", "heading", "length"))
    ahead = length / 2 + 0.5  # at the kerb, a parked car may be nearer than the bus
    door = {"pos": [x + ahead * math.sin(heading), 0, z + ahead * math.cos(heading)], "heading": heading}
    player = tab.read("session.client.welcome.player")
    walker = do(admin, "observer.body", observer=player, type="base.adult", **door)
    tab.until(f"session.body.agent === {walker} && session.client.agent({bus})?.speed === 0")
    tab.page.keyboard.press("e")
    tab.until(f"session.body.role === null && session.controller.followed === {bus}")
    tab.page.keyboard.press("g")
    tab.until("session.body.role === 'walker' && !session.body.ride")
    walker = do(admin, "observer.body", observer=player, type="base.adult", pos=[20, 0, 0], heading=1.57)
    tab.until(f"session.body.agent === {walker}")  # between the tram's tracks, with room to run
    for key in ("Shift", "w"):
        tab.page.keyboard.down(key)
    tab.until("session.body.car.speed > 5")
    for key in ("w", "Shift"):
        tab.page.keyboard.up(key)


def test_at_a_desk(browser, server):
    with tab_at(browser, link_to(server, name="Ada"), DESKTOP, DEVICES) as tab:
        first_visit(tab, server)
        page, keys = tab.page, tab.page.keyboard

        page.mouse.click(640, 360)
        tab.shows("#inspector", "Speed")
        keys.press("Escape")
        tab.until("!session.selection")
        keys.press("t")
        tab.until("session.heat.lanes.some((lane) => lane.cars)")
        tab.until(lambda: tab.picture().mean() < 50)
        page.get_by_role("button", name="Thermal").press("Space")
        tab.until("!session.thermal")

        page.focus("#picture")
        keys.press("e")
        tab.until("session.body.role === 'car' && session.camera.mode === 'follow'")
        tab.read(
            "(dispatchEvent(new Event('gamepadconnected')), pad.axes[0] = 1, pad.buttons[0].pressed = true)"
        )
        tab.until("session.body.car.braking && session.body.car.curvature < -0.01")
        tab.read("(pad.axes[0] = 0, pad.buttons[0].pressed = false)")

        with joined(server.invite, name=MARKUP, pos=tuple(tab.read("session.here"))) as other:
            tab.others.append(other)
            body = do(other, "observer.body", type="carts.cart", pos=tab.read("session.here"))
            do(other, "chat.say", text=MARKUP)
            do(other, "hud.show", key="line", text=MARKUP)
            do(other, "hud.show", key="pin", text=MARKUP, agent=body, route=[[0, 0], [50, 0]])
            keys.press("p")
            for selector in ("#chat", "#game", "#pins", "#players"):
                tab.shows(selector, MARKUP)
            assert page.locator("#hud img").count() == 0
            page.click("#player-list button")
            tab.until(f"session.controller.followed === {body}")
            tab.shows("#tags", MARKUP)
            tab.until(lambda: share_near(tab.picture(), (255, 0, 255), 60) > 0.001)  # the cart's model
            tab.until("sounded.some((seconds) => Math.abs(seconds - 1) < 0.01)")
            keys.press("b")
            tab.until("sounded.some((seconds) => seconds < 0.5)")
            keys.press("Enter")
            keys.type("we\n")
            tab.until(
                lambda: (
                    other.replica.game.chat[-1] == other.replica.game.chat[-1] | {"name": "Ada", "text": "we"}
                )
            )
            assert tab.read("session.body.role") == "car"  # the E was typed, and not pressed
            check_layout(tab)
            do(other, "hud.hide", key="pin")
            tab.others.clear()

        car = tab.read("session.body.agent")
        keys.press("g")
        tab.until(f"session.body.role === 'walker' && session.client.agent({car})?.footing === 2")  # parked
        with admin_of(server) as admin:
            tab.others.append(admin)
            for step in ride_a_bus, see_the_city, take_a_parked_car:
                step(tab, admin)
            tab.others.clear()
        tab.read("window.loser = picture.getContext('webgl2').getExtension('WEBGL_lose_context')")
        tab.read("loser.loseContext()")
        tab.shows("#status", "graphics")
        tab.read("loser.restoreContext()")
        tab.until(lambda: page.is_hidden("#status"))
        with admin_of(server) as admin:
            tab.others.append(admin)
            do(admin, "ambient.policy", timeOfDay={"hour": 23.5}, weather={"rain": 1})
            tab.shows("#readings", "23:30")
            tab.read("Object.assign(session.camera, {tilt: 0.2, distance: 200})")  # over the lit windows
            tab.until(lambda: tab.picture()[:40, 150:350].mean() < 60)  # the sky
            do(admin, "ambient.policy", timeOfDay={"hour": 12}, weather={"rain": 0})
            tab.others.clear()
        assert tab.read(EVERY_SHADER) > 15
        keys.press("h")
        tab.read("session.camera.distance = 30, session.controller.setMode('map')")  # less to draw
        page.select_option("#quality", "medium")  # which has shadows, samples and the fine shaders
        keys.press("Escape")
        tab.until("session.client.view.mapReach === 800")
        tab.until("session.renderer.agents.drawn && session.renderer.map.chunks.length")
        tab.complaints = [each for each in tab.complaints if "CONTEXT_LOST_WEBGL" not in each]


def test_on_a_phone(browser, server):
    with tab_at(browser, link_to(server), PHONE) as tab:
        first_visit(tab, server)
        tab.touch("Start", (150, 400), (240, 400))
        tab.touch("Move", (105, 400), (285, 400))
        tab.touch("End")
        tab.until("Math.abs(session.camera.distance - 55) < 1")
        tab.page.get_by_role("button", name="Drive").tap()
        tab.until(lambda: tab.page.is_visible("#steering"))
        tab.touch("Start", tab.middle_of("#steering", 0.1), tab.middle_of("#handbrake"))
        tab.until("session.body.car.braking && session.body.car.curvature > 0.01")
        tab.touch("End")
        tab.until("!session.body.car.braking && session.body.car.curvature < 0.001")
        tab.touch("Start", tab.middle_of("#handbrake"))
        tab.touch("Start", tab.middle_of("#handbrake"), tab.middle_of("[data-action=map]"))
        tab.touch("End")
        tab.until("session.camera.mode === 'map'")  # by a second finger
        tab.read("session.camera.distance = 400")
        tab.shows("#streets", "Grand Avenue")
        check_layout(tab)
        tab.page.set_viewport_size({"width": 740, "height": 340})
        check_layout(tab)


def test_it_says_why_it_cannot_start(browser, server):
    for link, script, reason in (
        (server.web, "", "needs an invite"),
        (f"{server.web}#token=wrong", "", "unknown or was revoked"),
        (link_to(server), "HTMLCanvasElement.prototype.getContext = () => null", "no WebGL 2"),
    ):
        with tab_at(browser, link, PHONE, script) as tab:
            tab.shows("#status", reason)
