"""The game as this viewer has it: its items in this frame, its keys, the chat and the horn."""

from collections import deque
from collections.abc import Callable
from typing import Any

from lanelife.clients.library import Client, Event, Pending, monotonic
from lanelife.clients.meshes.primitives import Array
from lanelife.clients.play.items import Items, Pin, Pins, color_of, route_of
from lanelife.clients.protocol.messages import MAX_CHAT
from lanelife.clients.viewer.rendering.scene import Scene

CHAT_LINES, HORN_SECONDS = 8, 0.8
MOST_RESULT = 200  # characters of a command's answer that are shown

Route = tuple[Array, int]  # its points and its colour


class Game:
    """Turns a game's items into pins and routes each frame, and sends its keys and the chat."""

    def __init__(self, client: Client, scene: Scene, notify: Callable[[str], None]) -> None:
        self._client, self._scene, self._notify = client, scene, notify
        self.items: Items = {}
        self.pins: list[Pin] = []
        self.routes: dict[str, Route] = {}  # by key; one that has not changed is the same object
        self.chat: deque[tuple[float, dict[str, Any]]] = deque(maxlen=CHAT_LINES)  # with when each came
        self.draft: str | None = None  # the line that is being typed
        self.horns: dict[int, float] = {}  # when each player's ends
        self._pins, self._pressed = Pins(), list[Pending]()
        self._route_sources: dict[str, object] = {}

    @property
    def keys(self) -> list[dict[str, str]]:
        """The mods' keys that this client's role may use."""
        role = self._client.replica.welcome.role if self._client.replica.welcome else None
        return [each for each in self._client.replica.game.keys if role in ("admin", each["role"])]

    def press(self, key: str) -> bool:
        """Calls the commands that have this key, and returns whether there are any."""
        names = [each["command"] for each in self.keys if each["key"] == key]
        self._pressed += map(self._client.command, names)
        return bool(names)

    def type(self, text: str) -> None:
        if self.draft is not None:
            self.draft = (self.draft + "".join(" " if each.isspace() else each for each in text))[:MAX_CHAT]

    def send_draft(self) -> None:
        if self.draft and self.draft.strip():
            self._pressed.append(self._client.command("chat.say", {"text": self.draft}))
        self.draft = None

    def hear(self, event: Event) -> None:
        if event.name == "chat":
            self.chat.append((monotonic(), event.data))
        elif event.name == "horn":
            self.horns[event.data["player"]] = monotonic() + HORN_SECONDS
        elif event.name == "rules" and event.data["sight"] and not self._is_admin:
            self._notify(f"In this game, players see each other within {event.data['sight']:g} m")

    def update(self, agents: Array, watched: int | None, seconds: float) -> None:
        """Gathers this frame's items. An admin, or anyone in a replay, gets those of the `watched` player."""
        game, ground, now = self._client.replica.game, self._scene.map_index.ground, monotonic()
        may_watch = watched and (
            self._is_admin or (self._client.watch("status", every=1.0) or {}).get("replay")
        )
        theirs = self._client.watch("shown", {"player": watched}) if may_watch else None
        self.items = game.shown if theirs is None else theirs
        heights = self._scene.agent_batches.sizes[:, 2]
        self.pins = self._pins.find(self.items, agents, heights, game.marked, ground, seconds)
        self._lay_routes()
        self.horns = {player: end for player, end in self.horns.items() if end > now}
        for pending in self._pressed:
            if pending.done and isinstance(answer := pending.refusal or pending.result, str):
                self._notify(answer[:1].upper() + answer[1:MOST_RESULT])
        self._pressed = [each for each in self._pressed if not each.done]

    @property
    def _is_admin(self) -> bool:
        return bool((welcome := self._client.replica.welcome) and welcome.role == "admin")

    def _lay_routes(self) -> None:
        map_index, routes, sources = self._scene.map_index, {}, {}
        for key, item in self.items.items():
            if "route" in item:
                # One with no heights of its own follows the ground as that arrives.
                land = (
                    len(item["route"][0]) < len("xyz")
                    and map_index.is_hilly
                    and self._scene.map_meshes.revision
                )
                sources[key] = item["route"], color_of(item), land
                is_same = sources[key] == self._route_sources.get(key)
                routes[key] = (
                    self.routes[key] if is_same else (route_of(item, map_index.ground), color_of(item))
                )
        self.routes, self._route_sources = routes, dict(sources)
