"""Puts each frame together, and sends it to every gateway."""

import time
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from lanelife.kernel.arrays import distinct
from lanelife.kernel.world import ShareOut, one_by_one
from lanelife.server.link import codec as link_codec
from lanelife.server.link.frames import FOR_ADMINS, Description, Eyes, Frame, Tracks
from lanelife.server.publishing.descriptions import describe, start_pose
from lanelife.server.publishing.game_publisher import GamePublisher
from lanelife.server.publishing.track_publisher import TrackPublisher
from lanelife.server.world_process.events import Events
from lanelife.server.world_process.gateways import Gateway, Gateways
from lanelife.server.world_process.poses import Poses
from lanelife.server.world_process.sight import Sight
from lanelife.server.world_process.sources import Source

UNWATCHED_EVERY = 10  # frames, of which one is sent while no gateway has a client
AUDIT_FRAMES = 15  # in which every slot is looked at once, for the agents in an auditor's view


class Framing:
    """Builds frames from the world, the roster and the waiting events."""

    def __init__(
        self,
        source: Source,
        gateways: Gateways,
        events: Events,
        poses: Poses,
        sight: Sight,
        share_out: ShareOut = one_by_one,
    ) -> None:
        self._source, self._gateways, self._events = source, gateways, events
        self._poses, self._sight, self._game = poses, sight, GamePublisher()
        self.start = start_pose(source.world)
        self._tracks = TrackPublisher(share_out)
        self._tracks.publish(source.world)  # which loads its compiled code
        self._described: tuple[object, object] = (None, None)
        self._description: Description | None = None
        self._assets, self._unwatched = source.assets, 0
        self._status: dict[str, Any] | None = None

    def next_frame(
        self, pace: float, far_every: int, status: dict[str, Any], *, is_watched: bool = True
    ) -> Frame:
        """What has changed since the last."""
        source, world, rules = self._source, self._source.world, self._sight.rules
        frame = Frame(
            world.tick,
            pace,
            far_every,
            self._tracks.publish(world) if is_watched else None,
            *self._events.take(),
            self._events.take_standing(rules),
            self._game.shown(world, self._events.news.shown),
            None if rules.sight is None else Eyes(rules.sight, *self._poses.anchors()),
            *self._game.roster(world),
            self._new_description(),
            None if source.assets is self._assets else dict(source.assets),
            None if status is self._status else _public(status),
        )
        self._assets, self._status = source.assets, status
        return frame

    def send(self, pace: float, far_every: int, status: dict[str, Any]) -> None:
        tick_ended = time.perf_counter()
        is_watched = any(each.sessions or each.is_new for each in self._gateways)
        self._unwatched = 0 if is_watched else self._unwatched + 1
        if self._unwatched % UNWATCHED_EVERY:
            return
        frame, shared = self.next_frame(pace, far_every, status, is_watched=is_watched), None
        for gateway in self._gateways:
            if gateway.is_new:
                gateway.is_new = False
                gateway.channel.send(self.whole(frame))
            elif frame.tracks and len(gateway.audited):
                gateway.channel.send(
                    evolve(frame, truth=self._truth(gateway, frame.tracks), tick_ended=tick_ended)
                )
            else:
                gateway.channel.send_encoded(shared := shared or link_codec.encode(frame))

    def _truth(self, gateway: Gateway, tracks: Tracks) -> NDArray[np.void]:
        """The poses in the auditors' views. Each frame looks for those among a share of the slots."""
        world, listed, turn = self._source.world, gateway.in_audit, gateway.audit_turn
        gateway.audit_turn = (turn + 1) % AUDIT_FRAMES
        first, end = (tracks.slots * each // AUDIT_FRAMES for each in (turn, turn + 1))
        looked_at = np.arange(*((first, end) if len(listed) else (tracks.slots,)), dtype=np.int32)
        found = self._tracks.in_view(world, gateway.audited, np.append(looked_at, tracks.arrivals["slot"]))
        gateway.in_audit = distinct(np.append(listed[(listed < first) | (listed >= end)], found))
        return self._tracks.truth(world, gateway.in_audit)

    def whole(self, frame: Frame) -> Frame:
        """The latest frame, for a gateway that has had none before it."""
        world, game = self._source.world, GamePublisher()
        everything: dict[str, Any] = {
            "tracks": self._tracks.whole(),
            "standing_events": dict(self._events.standing),
            "shown": game.shown(world, self._events.news.shown),
            "joined": game.roster(world)[0],
            "left": None,
        }
        status = _public(self._status or {})
        return evolve(
            frame, **everything, description=self._description, assets=dict(self._assets), status=status
        )

    def _new_description(self) -> Description | None:
        world, (catalog, policy) = self._source.world, self._described
        if world.catalog is catalog and world.policy is policy:
            return None
        self._described, before = (world.catalog, world.policy), self._description
        self._description = describe(world, self._source.world_id, self.start)
        return None if before and before.catalog == self._description.catalog else self._description


def _public(status: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in status.items() if key not in FOR_ADMINS}
