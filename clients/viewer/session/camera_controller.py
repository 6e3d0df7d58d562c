"""Moves the camera: by the keys, or after an agent or a player."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import define

from lanelife.clients.library import AGENT, Client
from lanelife.clients.meshes.primitives import Array, places
from lanelife.clients.play.camera import Camera, Mode
from lanelife.clients.play.chase import GLIDE_SECONDS, Chase, eased
from lanelife.clients.play.sight import look_over_roofs
from lanelife.clients.viewer.rendering.scene import Scene
from lanelife.clients.viewer.session.player_body import PlayerBody

CLIMB_SECONDS = 0.3
MAP_DISTANCE = 700.0


@define
class MoveInput:
    """What the held keys and the gamepad ask of the camera, each from -1 to 1."""

    ahead: float = 0.0
    right: float = 0.0
    up: float = 0.0
    boost: float = 1.0


class CameraController:
    """Holds the camera's mode and what it follows, and moves it each frame."""

    def __init__(
        self, client: Client, scene: Scene, player_body: PlayerBody, notify: Callable[[str], None]
    ) -> None:
        self._client, self._replica, self._scene = client, client.replica, scene
        self._player_body, self._notify = player_body, notify
        self.camera = Camera()
        self.agents: Array = np.zeros(0, AGENT)  # of this frame
        self.followed = 0  # an agent
        self.watched: int | None = None  # a player
        self._chase: Chase | None = None
        self._arrival: object = None  # where the camera arrived
        self._map_revision = -1

    def arrive(self, start: Array, heading: float) -> None:
        self.camera = Camera.arriving(start, heading)
        self._arrival = self._placing()

    def _placing(self) -> object:
        return *self.camera.target[::2].tolist(), self.camera.heading, self.camera.distance, self.camera.mode

    def find(self, agent: int) -> Array | None:
        rows = np.flatnonzero(self.agents["id"] == agent)
        return self.agents[rows[0]] if len(rows) else None

    def observers(self) -> list[dict[str, Any]]:
        return self._client.watch("observers", every=0.2) or []

    def set_mode(self, mode: Mode, selected: int = 0) -> None:
        if mode is Mode.FOLLOW:
            self.follow(selected or self._player_body.followed or self._nearest_agent())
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
            self._notify("There is nothing here to follow")
            return
        self.followed = agent
        self._chase = Chase(self.camera, row, self._scene.agent_batches.sizes[row["type"]])

    def watch_next_player(self, step: int) -> None:
        own = self._replica.welcome.player if self._replica.welcome else None
        players = sorted(self._replica.players.keys() - {own})
        if not players:
            self._notify("Nobody else is playing")
            return
        chosen = players[
            (players.index(self.watched) + step if self.watched in players else 0) % len(players)
        ]
        self.camera.set_mode(Mode.FOLLOW)
        self.followed, self.watched = 0, chosen

    def _nearest_agent(self) -> int:
        distance = np.linalg.norm(places(self.agents) - self.camera.focus, axis=1)
        return int(self.agents["id"][np.argmin(distance)]) if len(distance) else 0

    def move(self, move_input: MoveInput, seconds: float) -> None:
        camera, map_index = self.camera, self._scene.map_index
        if camera.mode is Mode.FOLLOW and (move_input.ahead or move_input.right):
            self.set_mode(Mode.ORBIT)
        if camera.mode is Mode.FOLLOW:
            self._follow(seconds)
        elif (pos := self._player_body.pos) is not None and camera.mode is not Mode.FLY:
            camera.target = pos.copy()
        elif move_input != MoveInput():
            step = camera.scale * move_input.boost * seconds
            camera.move(move_input.right * step, move_input.up * step, move_input.ahead * step)
        under_target, under_eye = map_index.ground(np.array([camera.target, camera.eye])).tolist()
        if camera.mode in (Mode.ORBIT, Mode.MAP) and not self._player_body.followed:
            camera.target[1] += (under_target - camera.target[1]) * eased(seconds, CLIMB_SECONDS)
        if self._arrival == self._placing() and self._map_revision != self._scene.map_meshes.revision:
            self._map_revision = self._scene.map_meshes.revision
            camera.target[1] = under_target
            look_over_roofs(camera, map_index)
        camera.keep_above(min(under_eye, camera.target[1] - 1) if camera.mode is Mode.FOLLOW else under_eye)

    def _follow(self, seconds: float) -> None:
        camera, row = self.camera, self.find(self.followed)
        if row is None and self.watched in self._replica.players:
            self._seek_player(seconds)
        elif row is None:
            self.set_mode(Mode.ORBIT)
        elif self._chase:
            self._chase.move(
                camera, row, self._scene.agent_batches.sizes[row["type"]], seconds, self._scene.map_index
            )

    def _seek_player(self, seconds: float) -> None:
        """Moves towards the watched player, and follows their body once it is in the stream."""
        for observer in self.observers():
            if observer["id"] == self.watched and self.find(observer["body"] or 0) is not None:
                self.follow(observer["body"])
            elif observer["id"] == self.watched:
                self.camera.target = self.camera.target + (observer["pos"] - self.camera.target) * eased(
                    seconds, GLIDE_SECONDS
                )
