"""One person's visit to a world: the connection, and what each frame shows."""

import time
from collections import deque
from typing import Any

import numpy as np
from attrs import evolve

from lanelife.clients.library import Client, Link, Pending, View
from lanelife.clients.viewer.agents.sound import Sound
from lanelife.clients.viewer.camera import Camera, Mode
from lanelife.clients.viewer.director import Director, Wishes
from lanelife.clients.viewer.graphics.renderer import Look, Marker
from lanelife.clients.viewer.markers import Markers
from lanelife.clients.viewer.mesh import Array, places
from lanelife.clients.viewer.seat import Seat
from lanelife.clients.viewer.selection import Selection, pick
from lanelife.clients.viewer.stage import Stage
from lanelife.clients.viewer.tiers import Tier

BUILD_SECONDS = 0.005  # a frame, at least; slow frames get as long again as they take
MOST_BUILD_SECONDS = 0.1
SWITCH_SECONDS = 0.35  # for the thermal map and the spotlight
HALO_SHARE = 0.6  # of the selected agent's length
NOTICE_SECONDS, MOST_NOTICES = 5.0, 4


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
        self.director = Director(client, self.stage, self.seat, self.notify)
        self.look, self.selection = Look(tier), Selection()
        self.lens = self.camera.lens(size)
        self.lab_state: dict[str, Any] = {}  # the latest "lab.state"
        self.thermal = self.show_rings = False
        self._markers, self._at, self._placed = Markers(), at, False
        self._commands: list[Pending] = []
        client.set_view(view_for(tier))

    @property
    def camera(self) -> Camera:
        return self.director.camera

    @property
    def agents(self) -> Array:
        return self.director.agents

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
        self.director.agents = self.client.agents()
        was_driving = self.seat.agent
        self.seat.update(self.agents, wishes.ahead, -wishes.right, seconds)
        if self.seat.agent and self.seat.agent != was_driving:
            self.selection = Selection()
            self.director.follow(self.seat.agent)
        if self.selection.agent and self.director.find(self.selection.agent) is None:
            self.selection = Selection()
        self.director.move(Wishes() if self.seat.car else wishes, seconds)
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

    def select_at(self, across: float, down: float) -> None:
        self.selection = pick(
            self.lens, self.lens.ray(across, down), self.agents, self.stage.fleet.sizes, self.stage.survey
        )

    def toggle_driving(self) -> None:
        self.seat.toggle(self.agents, self.selection.agent, self.camera.focus)

    def set_mode(self, mode: Mode) -> None:
        self.director.set_mode(mode, self.selection.agent)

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
            self.director.camera, self._placed = Camera.arriving(start, welcome.heading), True

    def _update_look(self, seconds: float) -> None:
        look, step = self.look, seconds / SWITCH_SECONDS
        spotlit = bool(self.selection) and self.selection.agent != (self.director.followed or -1)
        look.thermal = min(max(look.thermal + (step if self.thermal else -step), 0), 1)
        look.spotlight = min(max(look.spotlight + (step if spotlit else -step), 0), 1)
        followed = self.director.find(self.director.followed) if self.director.followed else None
        look.underground = followed is not None and self.stage.survey.is_in_tunnel(places(followed))
        look.time += seconds
        look.tick = (
            int(self.replica.tick_at(time.monotonic())) if self.client.link is Link.CONNECTED else look.tick
        )
        look.markers = self._rings() + self._selection_markers(spotlit)

    def _rings(self) -> list[Marker]:
        if not self.show_rings:
            return []
        return self._markers.rings(self.replica.catalog, self.director.observers(), self.camera.focus)

    def _selection_markers(self, spotlit: bool) -> list[Marker]:
        if not self.selection.agent or (row := self.director.find(self.selection.agent)) is None:
            return []
        route = self.client.watch("lab.route", {"agent": self.selection.agent}, every=0.25)
        markers = self._markers.route(route["points"] if route else [], places(row))
        radius = self.stage.fleet.sizes[row["type"], :2].max() * HALO_SHARE + 1
        return [*markers, self._markers.halo(places(row), radius)] if spotlit else markers
