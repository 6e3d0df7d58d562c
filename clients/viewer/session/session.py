"""One user's session in the viewer: the connection, and what each frame shows."""

import math
from collections import deque
from typing import Any

import numpy as np
from attrs import evolve

from lanelife.clients.library import Client, Link, Pending, View, monotonic
from lanelife.clients.meshes.primitives import Array, places
from lanelife.clients.play.camera import Camera, Mode
from lanelife.clients.play.car import Pedals
from lanelife.clients.play.picking import Selection, pick
from lanelife.clients.shading.tiers import Tier
from lanelife.clients.viewer.rendering.markers import Markers
from lanelife.clients.viewer.rendering.renderer import FrameSettings, Marker
from lanelife.clients.viewer.rendering.scene import Scene
from lanelife.clients.viewer.session.camera_controller import CameraController, MoveInput
from lanelife.clients.viewer.session.game import Game
from lanelife.clients.viewer.session.player_body import PlayerBody
from lanelife.clients.viewer.session.sound import Sound

BUILD_SECONDS = 0.005  # a frame, at least; slow frames get as long again as they take
MOST_BUILD_SECONDS = 0.1
SWITCH_SECONDS = 0.35  # for the thermal map and the spotlight
HALO_SHARE = 0.6  # of the selected agent's length
GOAL_RADIUS, MOST_GOALS = 4.0, 16  # m, of the ring under a marker
HORN_SECONDS = 0.5  # between two, which a server allows
NOTICE_SECONDS, MOST_NOTICES = 5.0, 4


def view_for(tier: Tier, hidden: tuple[str, ...] = ()) -> View:
    return View(tier.agent_range, tier.reach, hidden)


class Session:
    """Ties a client to the scene, the camera, the player's body and the sound."""

    def __init__(
        self, client: Client, tier: Tier, size: tuple[int, int], at: tuple[float, float] | None = None
    ) -> None:
        self.client, self.replica = client, client.replica
        self.notices: deque[tuple[float, str]] = deque(maxlen=MOST_NOTICES)  # with the time that each ends
        self.scene = Scene(client.replica, client.asset, self.notify)
        self.player_body = PlayerBody(client, self.scene, self.notify)
        self.game = Game(client, self.scene, self.notify)
        self.sound = Sound(client.asset, self.notify)
        self.camera_controller = CameraController(client, self.scene, self.player_body, self.notify)
        self.settings, self.selection = FrameSettings(tier), Selection()
        self.frustum = self.camera.frustum(size)
        self.lab_state: dict[str, Any] = {}  # the latest "lab.state"
        self.thermal = self.show_rings = False
        self._markers, self._at, self._placed = Markers(), at, False
        self._commands: list[Pending] = []
        self._next_horn = 0.0
        self._was_in = 0  # the body or the ride of the last frame
        client.set_view(view_for(tier))

    @property
    def camera(self) -> Camera:
        return self.camera_controller.camera

    @property
    def agents(self) -> Array:
        return self.camera_controller.agents

    @property
    def is_admin(self) -> bool:
        return self.replica.welcome is not None and self.replica.welcome.role == "admin"

    @property
    def here(self) -> Array:
        """Where the player's body or ride is, or else what the camera looks at."""
        return self.camera.focus if (pos := self.player_body.pos) is None else pos

    def notify(self, text: str) -> None:
        self.notices.append((monotonic() + NOTICE_SECONDS, text))

    def command(self, name: str, payload: dict[str, Any]) -> None:
        """Sends a command, and shows the reason if it is refused."""
        self._commands.append(self.client.command(name, payload))

    def update(
        self,
        move_input: MoveInput,
        pedals: Pedals,
        seconds: float,
        now: float,
        size: tuple[int, int],
        scale: float,
    ) -> None:
        """Advances to `now`, for a frame of `size` pixels on a screen with `scale` pixels to a point."""
        self._listen()
        self.scene.update(self.camera.focus, min(max(BUILD_SECONDS, seconds / 2), MOST_BUILD_SECONDS))
        self.camera_controller.agents = self.client.agents()
        self.player_body.update(self.agents, pedals, seconds, now)
        if self.player_body.followed not in (0, self._was_in):
            self.selection = Selection()
            self.camera_controller.follow(self.player_body.followed)
        self._was_in = self.player_body.followed
        if self.selection.agent and self.camera_controller.find(self.selection.agent) is None:
            self.selection = Selection()
        self.camera_controller.move(MoveInput() if self.player_body.followed else move_input, seconds)
        self.frustum = self.camera.frustum(size, scale)
        if self._placed:
            pos = self.here if self.player_body.followed else self.camera.standpoint
            self.client.move(tuple(pos.tolist()), self.camera.facing)
        if self.thermal or self.selection.lane:
            self.scene.traffic = self.client.watch("lane_traffic")
        self.lab_state = self.client.watch("lab.state", every=1.0) or {}
        self.game.update(self.agents, self.camera_controller.watched, seconds)
        self.sound.update(self.replica.catalog, self.agents, self.frustum)
        self._update_settings(seconds)

    def draw(self) -> None:
        self.scene.draw(self.camera, self.frustum, self.settings, self.agents, self.selection, framebuffer=0)

    def select_at(self, across: float, down: float) -> None:
        self.selection = pick(
            self.frustum,
            self.frustum.ray(across, down),
            self.agents,
            self.scene.agent_batches.sizes,
            self.scene.map_index,
        )

    def toggle_driving(self) -> None:
        self.player_body.toggle("car", self.agents, self.selection.agent, self.camera)

    def toggle_walking(self) -> None:
        self.player_body.toggle("walker", self.agents, self.selection.agent, self.camera)

    def put_back_on_the_road(self) -> None:
        self.player_body.put_back_on_the_road(self.agents)

    def sound_horn(self) -> None:
        """The player hears their own at once, and not after a round trip."""
        if (car := self.player_body.car) and monotonic() >= self._next_horn:
            self._next_horn = monotonic() + HORN_SECONDS
            self.command("player.horn", {})
            self.sound.horn(car.pos - self.frustum.eye)

    def set_mode(self, mode: Mode) -> None:
        self.camera_controller.set_mode(mode, self.selection.agent)

    def set_tier(self, tier: Tier) -> None:
        """Switches to a tier that the player chose, which also caps their ring."""
        self.settings.tier = tier
        self.client.set_view(view_for(tier, self.client.view.hide))
        if self.replica.welcome and self.replica.welcome.player is not None:
            self.command("player.ring", {"policy": {"tier": tier.name}})

    def toggle_class(self, name: str) -> None:
        self.client.set_view(
            evolve(self.client.view, hide=tuple(sorted(set(self.client.view.hide) ^ {name})))
        )

    def _listen(self) -> None:
        for event in self.client.poll():
            self.game.hear(event)
            if event.name == "body.corrected":
                self.player_body.correct(event.data["pos"], event.data["heading"])
            elif (
                event.name == "horn"
                and self.replica.welcome
                and event.data["player"] != self.replica.welcome.player
            ):
                self.sound.horn(event.data["pos"] - self.frustum.eye)
            elif event.name == "asset.failed":
                self.notify(f"A model or a sound could not be fetched: {event.data['reason']}")
            elif event.name == "refused":
                self.notify(event.data["reason"])
        for pending in self._commands:
            if pending.refusal:
                self.notify(f"Refused: {pending.refusal}")
        self._commands = [pending for pending in self._commands if not pending.done]
        if not self._placed and (welcome := self.replica.welcome):
            x, y, z = welcome.start
            start = np.array([self._at[0], y, self._at[1]] if self._at else [x, y, z], float)
            self.camera_controller.arrive(start, welcome.heading)
            self._placed = True

    def _update_settings(self, seconds: float) -> None:
        settings, step = self.settings, seconds / SWITCH_SECONDS
        spotlit = bool(self.selection) and self.selection.agent != (self.camera_controller.followed or -1)
        settings.thermal = min(max(settings.thermal + (step if self.thermal else -step), 0), 1)
        settings.spotlight = min(max(settings.spotlight + (step if spotlit else -step), 0), 1)
        controller = self.camera_controller
        followed = controller.find(controller.followed) if controller.followed else None
        settings.underground = followed is not None and self.scene.map_index.is_in_tunnel(places(followed))
        settings.followed = followed
        settings.time += seconds
        if self.client.link is Link.CONNECTED:
            settings.tick = int(self.replica.tick_at(monotonic()))
        settings.markers = self._rings() + self._game_markers() + self._selection_markers(spotlit)

    def _game_markers(self) -> list[Marker]:
        goals = sorted(
            (pin for pin in self.game.pins if pin.is_on_ground), key=lambda pin: math.dist(pin.pos, self.here)
        )
        rings = [self._markers.goal(pin.pos, GOAL_RADIUS, pin.color) for pin in goals[:MOST_GOALS]]
        return self._markers.game_routes(self.game.routes) + rings

    def _rings(self) -> list[Marker]:
        if not self.show_rings:
            return []
        return self._markers.rings(
            self.replica.catalog, self.camera_controller.observers(), self.camera.focus
        )

    def _selection_markers(self, spotlit: bool) -> list[Marker]:
        if not self.selection.agent or (row := self.camera_controller.find(self.selection.agent)) is None:
            return []
        route = self.client.watch("lab.route", {"agent": self.selection.agent}, every=0.25)
        markers = self._markers.route(route["points"] if route else [], places(row))
        radius = self.scene.agent_batches.sizes[row["type"], :2].max() * HALO_SHARE + 1
        return [*markers, self._markers.halo(places(row), radius)] if spotlit else markers
