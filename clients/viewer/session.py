"""One person's visit to a world: the connection, the camera, their car and what they have selected."""

import math
import time
from collections import deque
from typing import Any

import numpy as np
from attrs import define, evolve

from lanelife.clients.library import AGENT, Client, Link, Pending, View
from lanelife.clients.viewer.agents.sound import Sound
from lanelife.clients.viewer.camera import Camera, Mode
from lanelife.clients.viewer.graphics.renderer import Look, Marker
from lanelife.clients.viewer.markers import Markers
from lanelife.clients.viewer.mesh import UP, Array, places
from lanelife.clients.viewer.seat import Seat
from lanelife.clients.viewer.selection import Selection, pick
from lanelife.clients.viewer.stage import Stage
from lanelife.clients.viewer.tiers import Tier

BUILD_SECONDS = 0.005  # a frame, at least; slow frames get as long again as they take
MOST_BUILD_SECONDS = 0.1
SWITCH_SECONDS = 0.35  # for the thermal map and the spotlight
CHASE_SECONDS, GLIDE_SECONDS, CLIMB_SECONDS = 0.45, 0.25, 0.3
CHASE_TILT, CHASE_LENGTHS, CHASE_GAP = math.radians(15), 1.8, 6.0
MAP_DISTANCE = 700.0
HALO_SHARE = 0.6  # of the selected agent's length
NOTICE_SECONDS, MOST_NOTICES = 5.0, 4


@define
class Wishes:
    """What the held keys ask for, each from -1 to 1."""

    ahead: float = 0.0
    right: float = 0.0
    up: float = 0.0
    hurry: float = 1.0


def _eased(seconds: float, lag: float) -> float:
    return -math.expm1(-seconds / lag)


def view_for(tier: Tier, hidden: tuple[str, ...] = ()) -> View:
    return View(tier.agent_range, tier.reach, hidden)


class Session:
    def __init__(
        self, client: Client, tier: Tier, size: tuple[int, int], at: tuple[float, float] | None = None
    ) -> None:
        self.client, self.replica = client, client.replica
        self.notices: deque[tuple[float, str]] = deque(maxlen=MOST_NOTICES)  # with the time that each ends
        self.stage = Stage(client.replica, client.asset, self.notify)
        self.seat = Seat(client, self.stage, self.notify)
        self.sound = Sound(client.asset, self.notify)
        self.camera, self.look, self.selection = Camera(), Look(tier), Selection()
        self.lens = self.camera.lens(size)
        self.agents: Array = np.zeros(0, AGENT)
        self.lab_state: dict[str, Any] = {}  # the latest "lab.state"
        self.thermal = self.show_rings = False
        self.followed = 0  # an agent
        self.watched: int | None = None  # a player
        self._markers, self._at, self._placed = Markers(), at, False
        self._glide, self._chase_heading = np.zeros(3), 0.0
        self._commands: list[Pending] = []
        client.set_view(view_for(tier))

    @property
    def is_admin(self) -> bool:
        return self.replica.welcome is not None and self.replica.welcome.role == "admin"

    def notify(self, text: str) -> None:
        self.notices.append((time.monotonic() + NOTICE_SECONDS, text))

    def command(self, name: str, payload: dict[str, Any]) -> None:
        """Sends it, and shows the reason if it is refused."""
        self._commands.append(self.client.command(name, payload))

    def update(self, wishes: Wishes, seconds: float, size: tuple[int, int]) -> None:
        self._listen()
        self.stage.catch_up(self.camera.focus, min(max(BUILD_SECONDS, seconds / 2), MOST_BUILD_SECONDS))
        self.agents = self.client.agents()
        was_driving = self.seat.agent
        self.seat.update(self.agents, wishes.ahead, -wishes.right, seconds)
        if self.seat.agent and self.seat.agent != was_driving:
            self.selection = Selection()
            self.follow(self.seat.agent)
        if self.selection.agent and self.find(self.selection.agent) is None:
            self.selection = Selection()
        self._move_camera(Wishes() if self.seat.car else wishes, seconds)
        self.lens = self.camera.lens(size)
        if self._placed:
            car = self.seat.car
            self.client.move(tuple((car.pos if car else self.camera.standpoint).tolist()), self.camera.facing)
        if self.thermal or self.selection.lane:
            self.stage.traffic = self.client.watch("lane_traffic")
        self.lab_state = self.client.watch("lab.state", every=1.0) or {}
        self.sound.update(self.replica.catalog, self.agents, self.lens)
        self._update_look(seconds)

    def draw(self) -> None:
        self.stage.draw(self.camera, self.lens, self.look, self.agents, self.selection, framebuffer=0)

    def find(self, agent: int) -> Array | None:
        rows = np.flatnonzero(self.agents["id"] == agent)
        return self.agents[rows[0]] if len(rows) else None

    def observers(self) -> list[dict[str, Any]]:
        return self.client.watch("observers", every=0.2) or []

    def select_at(self, across: float, down: float) -> None:
        self.selection = pick(
            self.lens, self.lens.ray(across, down), self.agents, self.stage.fleet.sizes, self.stage.survey
        )

    def toggle_driving(self) -> None:
        self.seat.toggle(self.agents, self.selection.agent, self.camera.focus)

    def set_mode(self, mode: Mode) -> None:
        if mode is Mode.FOLLOW:
            self.follow(self.selection.agent or self.seat.agent or self._nearest_agent())
            return
        if mode is Mode.MAP:
            self.camera.distance = max(self.camera.distance, MAP_DISTANCE)
        elif self.camera.mode is Mode.MAP:
            self.camera.distance = Camera().distance
        self.followed, self.watched = 0, None
        self.camera.set_mode(mode)

    def follow(self, agent: int) -> None:
        row = self.find(agent)
        if row is None:
            self.notify("There is nothing here to follow")
            return
        camera = self.camera
        camera.set_mode(Mode.FOLLOW)
        self.followed, self._glide, self._chase_heading = agent, camera.target - places(row), camera.heading
        camera.tilt, camera.distance = (
            CHASE_TILT,
            self.stage.fleet.sizes[row["type"]].max() * CHASE_LENGTHS + CHASE_GAP,
        )
        camera.heading = self._chase_heading = float(row["heading"]) + (math.pi if row["speed"] < 0 else 0)

    def watch_next_player(self, step: int) -> None:
        own = self.replica.welcome.player if self.replica.welcome else None
        players = sorted(self.replica.players.keys() - {own})
        if not players:
            self.notify("Nobody else is playing")
            return
        chosen = players[
            (players.index(self.watched) + step if self.watched in players else 0) % len(players)
        ]
        self.camera.set_mode(Mode.FOLLOW)
        self.followed, self.watched = 0, chosen

    def set_tier(self, tier: Tier) -> None:
        """A tier that the player chose also caps their ring."""
        self.look.tier = tier
        self.client.set_view(view_for(tier, self.client.view.hide))
        if self.replica.welcome and self.replica.welcome.player is not None:
            self.command("player.ring", {"policy": {"tier": tier.name}})

    def toggle_class(self, name: str) -> None:
        self.client.set_view(
            evolve(self.client.view, hide=tuple(sorted(set(self.client.view.hide) ^ {name})))
        )

    def _listen(self) -> None:
        for event in self.client.poll():
            if event.name == "body.corrected" and self.seat.car:
                self.seat.car.pos, self.seat.car.speed = np.array(event.data["pos"], float), 0.0
            elif event.name == "refused":
                self.notify(event.data["reason"])
        for pending in self._commands:
            if pending.refusal:
                self.notify(f"Refused: {pending.refusal}")
        self._commands = [pending for pending in self._commands if not pending.done]
        if not self._placed and (welcome := self.replica.welcome):
            x, y, z = welcome.start
            start = np.array([self._at[0], y, self._at[1]] if self._at else [x, y, z], float)
            self.camera, self._placed = Camera.arriving(start, welcome.heading), True

    def _nearest_agent(self) -> int:
        distance = np.linalg.norm(places(self.agents) - self.camera.focus, axis=1)
        return int(self.agents["id"][np.argmin(distance)]) if len(distance) else 0

    def _move_camera(self, wishes: Wishes, seconds: float) -> None:
        camera, survey = self.camera, self.stage.survey
        if camera.mode is Mode.FOLLOW and (wishes.ahead or wishes.right):
            self.set_mode(Mode.ORBIT)
        if camera.mode is Mode.FOLLOW:
            self._follow(seconds)
        elif self.seat.car and camera.mode is not Mode.FLY:
            camera.target = self.seat.car.pos.copy()
        elif wishes != Wishes():
            step = camera.scale * wishes.hurry * seconds
            camera.move(wishes.right * step, wishes.up * step, wishes.ahead * step)
        under_target, under_eye = survey.ground(np.array([camera.target, camera.eye])).tolist()
        if camera.mode in (Mode.ORBIT, Mode.MAP) and not self.seat.car:
            camera.target[1] += (under_target - camera.target[1]) * _eased(seconds, CLIMB_SECONDS)
        camera.keep_above(min(under_eye, camera.target[1] - 1) if camera.mode is Mode.FOLLOW else under_eye)

    def _follow(self, seconds: float) -> None:
        camera, row = self.camera, self.find(self.followed)
        if row is None and self.watched in self.replica.players:
            self._seek_player(seconds)
        elif row is None:
            self.set_mode(Mode.ORBIT)
        else:
            self._glide *= 1 - _eased(seconds, GLIDE_SECONDS)
            camera.target = places(row) + UP * self.stage.fleet.sizes[row["type"], 2] + self._glide
            # Only the change in heading is passed on, so a view that the player has dragged round stays so.
            backwards = math.pi if row["speed"] < 0 and not row["owner"] else 0
            turn = math.remainder(row["heading"] + backwards - self._chase_heading, math.tau) * _eased(
                seconds, CHASE_SECONDS
            )
            self._chase_heading += turn * bool(row["speed"])
            camera.heading += turn * bool(row["speed"])

    def _seek_player(self, seconds: float) -> None:
        """Goes to where the server says they are, and follows their body once it is in the stream."""
        for observer in self.observers():
            if observer["id"] == self.watched and self.find(observer["body"] or 0) is not None:
                self.follow(observer["body"])
            elif observer["id"] == self.watched:
                self.camera.target = self.camera.target + (observer["pos"] - self.camera.target) * _eased(
                    seconds, GLIDE_SECONDS
                )

    def _update_look(self, seconds: float) -> None:
        look, step = self.look, seconds / SWITCH_SECONDS
        spotlit = bool(self.selection) and self.selection.agent != (self.followed or -1)
        look.thermal = min(max(look.thermal + (step if self.thermal else -step), 0), 1)
        look.spotlight = min(max(look.spotlight + (step if spotlit else -step), 0), 1)
        followed = self.find(self.followed) if self.followed else None
        look.underground = followed is not None and self.stage.survey.is_in_tunnel(places(followed))
        look.time += seconds
        look.tick = (
            int(self.replica.tick_at(time.monotonic())) if self.client.link is Link.CONNECTED else look.tick
        )
        look.markers = self._rings() + self._selection_markers(spotlit)

    def _rings(self) -> list[Marker]:
        if not self.show_rings:
            return []
        return self._markers.rings(self.replica.catalog, self.observers(), self.camera.focus)

    def _selection_markers(self, spotlit: bool) -> list[Marker]:
        if not self.selection.agent or (row := self.find(self.selection.agent)) is None:
            return []
        route = self.client.watch("lab.route", {"agent": self.selection.agent}, every=0.25)
        markers = self._markers.route(route["points"] if route else [], places(row))
        radius = self.stage.fleet.sizes[row["type"], :2].max() * HALO_SHARE + 1
        return [*markers, self._markers.halo(places(row), radius)] if spotlit else markers
