"""Gets the player into and out of a car, a walker or a ride, which the server has to confirm."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from lanelife.clients.library import Client, Link, Pending
from lanelife.clients.meshes.primitives import Array, places
from lanelife.clients.play.boarding import STANDING, door_place, is_transit, nearest_vehicle
from lanelife.clients.play.camera import Camera
from lanelife.clients.play.car import Car, Pedals
from lanelife.clients.play.handling import handling_of
from lanelife.clients.play.towing import REACH, Tow, find_tow
from lanelife.clients.play.walker import Walker
from lanelife.clients.protocol.bodies import TAKE_REACH, top_speed
from lanelife.clients.protocol.chunks import StripKind
from lanelife.clients.protocol.records import Footing, Show
from lanelife.clients.viewer.rendering.scene import Scene

NEARBY = 60.0  # m within which an agent may be in the way
TOW_SPEED = 40.0  # m/s

Role = Literal["car", "walker"]


class PlayerBody:
    """Asks the server for a body, and moves the one that it is given. A rider has none."""

    def __init__(self, client: Client, scene: Scene, notify: Callable[[str], None]) -> None:
        self._client, self._scene, self._notify = client, scene, notify
        self._asked: Pending | None = None
        self._left = 0  # the body that was given up, until the server confirms it
        self.car: Car | None = None
        self.agent = 0  # its id
        self.ride: Array | None = None  # the vehicle that the player rides in, as it was last seen
        self.wants_off = self._is_getting_off = False
        self._tow: Tow | None = None
        self._speed_limit = 0.0

    @property
    def role(self) -> Role | None:
        """How the player gets about, if they have a body."""
        return None if self.car is None else "walker" if isinstance(self.car, Walker) else "car"

    @property
    def pos(self) -> Array | None:
        """Where the player's body is, or the vehicle that they ride in."""
        return self.car.pos if self.car else None if self.ride is None else places(self.ride)

    @property
    def followed(self) -> int:
        """The id of that body or vehicle, or 0."""
        return self.agent or (0 if self.ride is None else int(self.ride["id"]))

    def toggle(self, role: Role, agents: Array, selected: int, camera: Camera) -> None:
        """Takes the selected agent or the nearest of a role, or gives up a body of it. A rider gets off."""
        welcome, selected = self._client.replica.welcome, 0 if selected == self.agent else selected
        if self._asked or self._client.link is not Link.CONNECTED or welcome is None:
            return
        if welcome.player is None:
            self._notify("Spectators cannot drive or walk")
        elif self.ride is not None:
            self._ask_to_get_off(self.ride)
        elif self.car and self.role == role:
            self._give_up()
        elif self.car and role == "walker":
            self._step_out(self.car.pos, self.car.heading, self.car.size[1])
        elif selected:
            self._asked, self._left = self._client.command("observer.take", {"agent": selected}), 0
        elif self.car:
            self._get_in(self.car, agents)
        else:
            self._asked, self._left = self._ask_for(role, agents, camera), 0

    def _give_up(self) -> None:
        self._asked = self._client.command("observer.body", {"type": None})
        self._left, self.agent, self.car = self.agent, 0, None

    def _get_in(self, walker: Car, agents: Array) -> None:
        catalog = self._client.replica.catalog
        vehicle = nearest_vehicle(walker.pos, agents, self._scene.agent_batches.sizes, catalog)
        if vehicle is None:
            self._notify("Walk up to a car, or to a bus, tram or train that stands")
        elif is_transit(vehicle, catalog):
            self._give_up()
            self.ride, self.wants_off, self._is_getting_off = vehicle.copy(), False, False
        else:
            self._asked, self._left = self._client.command("observer.take", {"agent": int(vehicle["id"])}), 0

    def _ask_to_get_off(self, ride: Array) -> None:
        if self.wants_off and not self._is_getting_off:
            self._get_off(ride)
        self.wants_off = True

    def _get_off(self, ride: Array) -> None:
        self._is_getting_off = True
        self._step_out(places(ride), float(ride["heading"]), self._scene.agent_batches.sizes[ride["type"], 1])

    def _step_out(self, pos: Array, heading: float, width: float) -> None:
        """Asks for a walker beside a vehicle. A driver first parks."""
        replica = self._client.replica
        walker = next((kind.name for kind in replica.catalog.types if kind.role == "walker"), None)
        if walker is None or replica.welcome is None:
            self._notify("This world has no walkers")
            self.ride = None
            return
        if self.car:
            self._client.command("observer.release", {"park": True})
            self._left, self.agent, self.car = self.agent, 0, None
        pos = door_place(pos, heading, width, replica.welcome.driving_side, self._scene.map_index)
        self._asked = self._client.command(
            "observer.body", {"type": walker, "pos": pos.tolist(), "heading": heading}
        )

    def _ride_on(self, ride: Array, agents: Array) -> None:
        """Follows the vehicle. The player gets off where it has gone or, if they asked, where it stands."""
        rows = agents[np.flatnonzero((agents["id"] == ride["id"]) & np.isinf(agents["left"]))]
        self.ride = ride = rows[0] if len(rows) else ride
        is_due = not len(rows) or (self.wants_off and abs(ride["speed"]) < STANDING)
        if is_due and not (self._asked or self._is_getting_off) and self._client.link is Link.CONNECTED:
            self._get_off(ride)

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

    def _ask_for(self, role: Role, agents: Array, camera: Camera) -> Pending | None:
        types = self._client.replica.catalog.types
        kinds = [index for index, kind in enumerate(types) if kind.role == role]
        free = agents[
            np.isin(agents["type"], kinds)
            & (agents["show"] & (Show.PLAYER | Show.HIDDEN) == 0)
            & np.isin(agents["footing"], (Footing.TRAFFIC, Footing.PARKED))
            & np.isinf(agents["left"])
        ]
        if np.isfinite(distance := _distances(places(free), camera)).any():
            return self._client.command("observer.take", {"agent": int(free["id"][np.argmin(distance)])})
        if not kinds:
            self._notify(f"This world has no {role}s")
            return None
        pos, heading = self._nearest_lane(camera, StripKind.ROAD if role == "car" else StripKind.PATH)
        return self._client.command(
            "observer.body", {"type": types[kinds[0]].name, "pos": pos.tolist(), "heading": heading}
        )

    def _nearest_lane(self, camera: Camera, kind: StripKind) -> tuple[Array, float]:
        """A place and a heading on the nearest lane of a kind within reach, or else the camera's focus."""
        focus, map_index = camera.focus, self._scene.map_index
        best = (np.inf, focus, 0.0)
        for lanes in (each.lanes for each in map_index.where(map_index.distances(focus) < TAKE_REACH)):
            segment = np.flatnonzero(lanes.of_kind(kind) & (lanes.strip["junction"] == 0))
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
                self._notify(f"Refused: {self._asked.refusal}")
                self.ride, self._left = None, 0  # a body that was not given up is still the player's
            self._asked = None
        if self.ride is not None:
            self._ride_on(self.ride, agents)
        welcome, sizes = self._client.replica.welcome, self._scene.agent_batches.sizes
        player = welcome.player if welcome else None
        own = np.flatnonzero(agents["owner"] == (player or -1))
        own = own[np.isinf(agents["left"][own]) & (agents["id"][own] != self._left)]
        if welcome is None or not len(own):
            self.car, self.agent = None, 0
            self._client.forget_body()
            return
        body = agents[own[0]]
        if self.car is None or body["id"] != self.agent:
            catalog, kind = self._client.replica.catalog, body["type"]
            self.agent = int(body["id"])
            self._tow = None
            self._speed_limit = top_speed(welcome, catalog, kind)
            handling = handling_of(catalog.types[kind], self._speed_limit)
            make, self.ride = Walker if catalog.classes[body["agent_class"]].motion == "walk" else Car, None
            self.car = make(places(body), float(body["heading"]), sizes[kind], handling, float(body["speed"]))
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
