"""Gets the player into and out of a car, which the server has to confirm."""

from collections.abc import Callable, Sequence

import numpy as np

from lanelife.clients.library import Client, Link, Pending
from lanelife.clients.meshes.primitives import Array, places
from lanelife.clients.play.camera import Camera
from lanelife.clients.play.car import Car, Pedals
from lanelife.clients.play.handling import handling_of
from lanelife.clients.play.towing import REACH, Tow, find_tow
from lanelife.clients.protocol.bodies import TAKE_REACH, top_speed
from lanelife.clients.protocol.chunks import StripKind
from lanelife.clients.protocol.records import Footing, Show
from lanelife.clients.viewer.rendering.scene import Scene

NEARBY = 60.0  # m within which an agent may be in the way
TOW_SPEED = 40.0  # m/s


class PlayerBody:
    """Asks the server for a body, and drives the one that it is given."""

    def __init__(self, client: Client, scene: Scene, notify: Callable[[str], None]) -> None:
        self._client, self._scene, self._notify = client, scene, notify
        self._asked: Pending | None = None
        self._left = 0  # the body that was given up, until the server confirms it
        self.car: Car | None = None
        self.agent = 0  # its id
        self._tow: Tow | None = None
        self._speed_limit = 0.0

    def toggle(self, agents: Array, selected: int, camera: Camera) -> None:
        welcome = self._client.replica.welcome
        if self._asked or self._client.link is not Link.CONNECTED or welcome is None:
            return
        if welcome.player is None:
            self._notify("Spectators cannot drive")
        elif self.car:
            self._asked = self._client.command("observer.body", {"type": None})
            self._left, self.agent, self.car = self.agent, 0, None
        else:
            self._asked, self._left = self._ask_for_car(agents, selected, camera), 0

    def put_back_on_the_road(self, agents: Array) -> None:
        if self.car:
            others = self._others(agents, self.car, REACH)
            self._tow = find_tow(self.car, others, self._scene.agent_batches.sizes, self._scene.map_index)
            if self._tow is None:
                self._notify(f"There is no free road within {REACH:g} m")

    def correct(self, pos: Sequence[float], heading: float) -> None:
        """Takes the server's word for where the body is."""
        if self.car:
            self._tow = None
            self.car.stop_at(pos, heading)

    def _others(self, agents: Array, car: Car, reach: float) -> Array:
        near = np.hypot(agents["x"] - car.pos[0], agents["z"] - car.pos[2]) < reach
        walks = np.array([each.motion == "walk" for each in self._client.replica.catalog.classes])
        if not walks[agents["agent_class"][agents["id"] == self.agent]].any():
            # A walker is no wall to a car: the server has it leap aside or fall.
            near &= ~walks[agents["agent_class"]] | (agents["owner"] != 0) | (agents["footing"] != 0)
        return agents[np.flatnonzero(near & np.isinf(agents["left"]) & (agents["id"] != self.agent))]

    def _ask_for_car(self, agents: Array, selected: int, camera: Camera) -> Pending | None:
        types = self._client.replica.catalog.types
        cars = [index for index, kind in enumerate(types) if kind.role == "car"]
        if selected:
            return self._client.command("observer.take", {"agent": selected})
        free = agents[
            np.isin(agents["type"], cars)
            & (agents["show"] & (Show.PLAYER | Show.HIDDEN) == 0)
            & np.isin(agents["footing"], (Footing.TRAFFIC, Footing.PARKED))
            & np.isinf(agents["left"])
        ]
        if np.isfinite(distance := _distances(places(free), camera)).any():
            return self._client.command("observer.take", {"agent": int(free["id"][np.argmin(distance)])})
        if not cars:
            self._notify("This world has no cars")
            return None
        pos, heading = self._nearest_lane(camera)
        return self._client.command(
            "observer.body", {"type": types[cars[0]].name, "pos": pos.tolist(), "heading": heading}
        )

    def _nearest_lane(self, camera: Camera) -> tuple[Array, float]:
        """A place and a heading on the nearest road within reach, or else the camera's focus."""
        focus, map_index = camera.focus, self._scene.map_index
        best = (np.inf, focus, 0.0)
        for lanes in (each.lanes for each in map_index.where(map_index.distances(focus) < TAKE_REACH)):
            segment = np.flatnonzero(lanes.of_kind(StripKind.ROAD) & (lanes.strip["junction"] == 0))
            projections = lanes.nearest(segment, focus - lanes.corner) + lanes.corner
            distance = _distances(projections, camera)
            if distance.min(initial=np.inf) < best[0]:
                one = np.argmin(distance)
                best = distance[one], projections[one], float(np.arctan2(*lanes.ahead[segment[one], ::2]))
        return best[1:]

    def update(self, agents: Array, pedals: Pedals, seconds: float, now: float) -> None:
        """Drives whatever body the server says is the player's up to `now`, and writes it into `agents`."""
        if self._asked and self._asked.done:
            if self._asked.refusal:
                self._notify(f"Cannot drive: {self._asked.refusal}")
            self._asked = None
        welcome, sizes = self._client.replica.welcome, self._scene.agent_batches.sizes
        player = welcome.player if welcome else None
        own = np.flatnonzero(agents["owner"] == (player or -1))
        own = own[np.isinf(agents["left"][own]) & (agents["id"][own] != self._left)]
        if welcome is None or not len(own):
            self.car, self.agent = None, 0
            return
        body = agents[own[0]]
        if self.car is None or body["id"] != self.agent:
            catalog, kind = self._client.replica.catalog, body["type"]
            self.agent, self._tow, self._speed_limit = (
                int(body["id"]),
                None,
                top_speed(welcome, catalog, kind),
            )
            handling = handling_of(catalog.types[kind], self._speed_limit)
            self.car = Car(places(body), float(body["heading"]), sizes[kind], handling, float(body["speed"]))
        if self._client.link is Link.CONNECTED:
            if self._tow is None:
                self.car.drive(
                    pedals, seconds, self._others(agents, self.car, NEARBY), sizes, self._scene.map_index
                )
            elif self._tow.pull(self.car, min(TOW_SPEED, self._speed_limit) * seconds):
                self._tow = None
            self._client.move_body(tuple(self.car.pos.tolist()), self.car.heading, self.car.speed, now)
        self.car.overwrite(agents, own[0])


def _distances(points: Array, camera: Camera) -> Array:
    """Each point's distance from the camera's focus, or infinity where it is out of the player's reach."""
    in_reach = np.linalg.norm(points - camera.standpoint, axis=1) < TAKE_REACH
    return np.where(in_reach, np.linalg.norm(points - camera.focus, axis=1), np.inf)
