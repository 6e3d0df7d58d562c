"""A client's copy of the world near it. It is fed messages, and has no socket or clock of its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanelife.clients.library.agents import Agents
from lanelife.clients.library.clock import TickClock
from lanelife.clients.library.game import GameState
from lanelife.clients.library.sky import Sky
from lanelife.clients.protocol import codec, records
from lanelife.clients.protocol.chunks import Chunk, ChunkKey
from lanelife.clients.protocol.messages import Catalog, DropChunks, Event, Roster, Welcome

_SNAPSHOT = bytes([records.Kind.SNAPSHOT])


class Replica:
    """The agents, map and players that a server has sent.

    `now` is in seconds, on the clock that it is fed by. A `Client` feeds it by `time.monotonic`.
    """

    def __init__(self) -> None:
        self.welcome: Welcome | None = None
        self.catalog = Catalog()  # a new object whenever it changes
        self.chunks: dict[ChunkKey, Chunk] = {}  # a changed chunk is a new object
        self.map_revision = 0  # rises whenever `chunks` changes
        self.players: dict[int, str] = {}
        self.game = GameState()
        self.sky = Sky()  # a new object whenever it changes
        self.tick = 0  # of the last snapshot
        self.pace = 1.0  # simulated seconds per real second; 0 while paused
        self.sequence = 0  # of the last snapshot
        self._agents = Agents(tick_rate=1)
        self._clock = TickClock()
        self._class_of_type = np.zeros(1, np.uint8)

    def __len__(self) -> int:
        return len(self._agents)

    def feed(self, data: bytes, now: float) -> Any:
        """Applies one message from the server, and returns it.

        For a snapshot it returns the header, and for a kind of message that it does not know, None.
        """
        if data[:1] == _SNAPSHOT:
            return self._apply_snapshot(data, now)
        message = codec.decode_from_server(data)
        match message:
            case Welcome():
                self.welcome, self.tick, self.sequence = message, message.tick, 0
                self._agents.tick_rate = message.tick_rate
                self.chunks, self.players, self.sky = {}, {}, Sky()
                self.game.reset()
                self.map_revision += 1
            case Catalog():
                self.catalog = message
                self._class_of_type = np.array([kind.agent_class for kind in message.types] or [0], np.uint8)
            case Roster():
                self.players.update(message.joined)
                for player in message.left:
                    self.players.pop(player, None)
            case Event(name="sky", data=sky):
                self.sky = Sky(sky["start_hour"], sky["day_seconds"], sky["rain"], sky["fog"])
            case Event():
                self.game.follow(message)
            case Chunk():
                self.chunks[message.key] = message
                self.map_revision += 1
            case DropChunks():
                for key in message.keys:
                    self.chunks.pop(key, None)
                self.map_revision += 1
        return message

    def tick_at(self, now: float) -> float:
        """The fractional tick that `agents(now)` shows."""
        return self._clock.tick(now)

    def hour(self, now: float) -> float:
        """The time of day that `agents(now)` shows, from 0 up to 24."""
        return self.sky.hour_at(self.tick_at(now) / self._agents.tick_rate)

    def agents(self, now: float) -> NDArray[np.void]:
        """Rows of AGENT to draw: corrections are blended in, and those that have left are fading out."""
        return self._classified(self._agents.drawn(self.tick_at(now), now))

    def agents_at(self, tick: float) -> NDArray[np.void]:
        """Rows of AGENT exactly as their tracks say, with no blending or fading."""
        return self._classified(self._agents.exact(tick))

    def _classified(self, agents: NDArray[np.void]) -> NDArray[np.void]:
        # One that is fading out may be of a type that a new catalog has dropped.
        agents["type"] = np.minimum(agents["type"], len(self._class_of_type) - 1)
        agents["agent_class"] = self._class_of_type[agents["type"]]
        return agents

    def _apply_snapshot(self, data: bytes, now: float) -> records.Header:
        header = records.read_header(data)
        sections = records.read_sections(data, header)
        self.tick, self.sequence, self.pace = header.tick, header.sequence, header.pace * records.PACE_UNIT
        self._clock.observe(header.tick, self.pace * self._agents.tick_rate, now)
        self._agents.apply(header, sections, self.tick_at(now), now)
        return header
