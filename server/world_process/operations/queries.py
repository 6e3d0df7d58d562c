"""The queries that read the world."""

from copy import copy
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from lanelife.kernel.documents.values import Coordinate, Count, Number, Whole
from lanelife.kernel.errors import InputError
from lanelife.kernel.views import StripKind
from lanelife.kernel.world import MapSnapshot, World
from lanelife.server.access.operations import Forbidden, query
from lanelife.server.background import in_background
from lanelife.server.hosting.config import MOST_MAP_REACH
from lanelife.server.world_process.sessions import Session
from lanelife.server.world_process.sight import Sight
from lanelife.server.world_process.sources import ReplaySource, Source

MAX_SPOTS = 20_000


@frozen
class Spot:
    x: Coordinate
    z: Coordinate


@frozen
class AgentId:
    id: int


@frozen
class Audience:
    player: int | None = None


@frozen
class Asker:
    """Where a relay's spectator looks from, and how far. It is ignored from any other client."""

    area: tuple[Coordinate, Coordinate, Annotated[float, Number(0, MOST_MAP_REACH)]] | None = None


@frozen
class Sample:
    count: Annotated[int, Whole(1, MAX_SPOTS)]
    seed: Count = 0


class Queries:
    def __init__(self, source: Source, sight: Sight) -> None:
        self._source, self._sight = source, sight
        self._observers = lru_cache(1)(self._list_observers)  # every viewer repeats it

    @query("hash", "admin")
    async def state_hash(self, session: Session) -> dict[str, Any]:
        await in_background(self._source.world.prepare_capture)
        tick, capture = self._source.world.tick, self._source.world.capture()
        return {"tick": tick, "hash": await in_background(capture.hash)}

    @query("policy")
    def policy(self, session: Session) -> dict[str, Any]:
        return self._source.world.policy.as_patch()

    @query("observers")
    def observers(self, session: Session) -> list[dict[str, Any]]:
        listed, places = self._observers(self._source.world, self._source.world.steps)
        if (disc := self._sight.disc(session)) is None:
            return listed
        distances = np.hypot(*(places - disc[:2]).T).tolist()
        return [
            each
            for each, distance in zip(listed, distances, strict=True)
            if distance <= disc[2] or each["id"] <= 0 or each["id"] == session.player
        ]

    @staticmethod
    def _list_observers(world: World, steps: int) -> tuple[list[dict[str, Any]], NDArray[np.float64]]:
        """Every observer, and the x and z of its body, or with none of its camera."""
        poses, names = world.observers(), world.game.names
        body_of = {observer: agent for observer, (agent, _) in world.bodies().items()}
        listed = [
            {
                "id": number,
                "name": names[number].name if number in names else None,
                "pos": (x, y, z),
                "heading": heading,
                "body": body_of.get(number),
            }
            for number, x, y, z, heading in poses[["observer", "x", "y", "z", "heading"]].tolist()
        ]
        has_body = [each["body"] is not None for each in listed]
        return listed, np.column_stack(
            [np.where(has_body, poses[f"body_{axis}"], poses[axis]) for axis in "xz"]
        )

    @query("shown")
    def shown(self, session: Session, audience: Audience) -> dict[str, Any]:
        """What a player is shown, by key. Only an admin, or anyone in a replay, may ask about another."""
        player = audience.player or session.player
        if (
            player != session.player
            and session.role != "admin"
            and not isinstance(self._source, ReplaySource)
        ):
            raise Forbidden("only an admin can see what another player is shown")
        return self._source.world.game.hud.shown(player)

    @query("inspect")
    def inspect(self, session: Session, spot: Spot) -> Any:
        if not self._sight.sees(session, (spot.x, 0.0, spot.z)):
            return None
        found = self._source.world.inspect(spot.x, spot.z)
        return self._sight.agent(session, found["id"]) if found and found["kind"] == "agent" else found

    @query("agent")
    def agent(self, session: Session, wanted: AgentId) -> Any:
        return self._sight.agent(session, wanted.id)

    @query("lane_traffic")
    def lane_traffic(self, session: Session, asker: Asker) -> Any:
        """The busy lanes within the client's reach of the map, and its sight."""
        area = asker.area if asker.area and session.role == "relay" else session.area
        x, z, radius = self._sight.disc(session) or area
        traffic = self._source.world.lane_traffic((x, z, min(max(radius, 0), area[2])))
        return traffic if radius >= 0 else traffic[:0]

    @query("road_spots", "admin")
    async def road_spots(self, session: Session, sample: Sample) -> list[list[float]]:
        """Starts of road lanes, drawn evenly: places for players to begin."""
        spots = await in_background(_draw_spots, self._source.world.chart(), sample)
        await in_background(self._source.world.release_memory)
        return spots


def _draw_spots(chart: MapSnapshot, sample: Sample) -> list[list[float]]:
    drawing = copy(chart).drawing  # or the world would keep it
    strips = drawing.strips
    starts = strips["first"][
        (strips["kind"] == StripKind.ROAD) & (strips["junction"] == 0) & ~strips["tunnel"]
    ]
    if not len(starts):
        raise InputError("this world has no roads")
    chosen = np.random.default_rng(sample.seed).choice(
        starts, sample.count, replace=sample.count > len(starts)
    )
    return drawing.points[chosen].tolist()
