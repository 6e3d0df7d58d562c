"""The state of the game that is played in a world: the players' names, what they are shown, and its rules."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from attrs import astuple, frozen

from lanelife.kernel.views import AnyEvent, Rules
from lanelife.kernel.world.hud import Hud, Items, rows_of

EVENTS_KEPT = 2**16


@frozen
class Identity:
    name: str
    key: str


@frozen(eq=False)
class GameCapture:
    """A game as it was at one tick. A world with no game adds nothing to its keyframe or its hash."""

    _names: Mapping[int, Identity]
    _rules: Mapping[str, Rules]
    _items: Mapping[int, Items]
    _digest: int

    def keyframe(self) -> dict[str, Any]:
        return self._with(rows_of(self._items))

    def fingerprint(self) -> dict[str, Any]:
        return self._with(f"{self._digest:x}")

    def _with(self, items: Any) -> dict[str, Any]:
        if not (self._names or self._rules or self._items):
            return {}
        names = [[player, each.name, each.key] for player, each in sorted(self._names.items())]
        rules = [[mod, *astuple(each)] for mod, each in sorted(self._rules.items())]
        return {"game": {"names": names, "rules": rules, "items": items}}


class Game:
    """A change replaces `names` or `rules` and never alters them, so a reader finds changes by identity."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        """`saved` is a keyframe's "game"."""
        saved = saved or {"names": (), "rules": (), "items": ()}
        self.names: Mapping[int, Identity] = {player: Identity(*rest) for player, *rest in saved["names"]}
        self._rules_by_mod = {mod: Rules(*rest) for mod, *rest in saved["rules"]}
        self.rules = Rules.strictest(self._rules_by_mod.values())
        self.hud = Hud()
        self.hud.load(saved["items"])
        self.events: deque[AnyEvent] = deque(maxlen=EVENTS_KEPT)  # those that the host has yet to read

    def identity(self, player: int) -> Identity:
        return self.names.get(player) or Identity(f"Player {player}", f"player-{player}")

    def name(self, player: int, identity: Identity) -> None:
        self.names = {**self.names, player: identity}

    def forget(self, player: int) -> None:
        if player in self.names:
            self.names = {each: identity for each, identity in self.names.items() if each != player}
        if player > 0:
            self.hud.forget(player)

    def set_rules(self, mod: str, rules: Rules) -> None:
        self._keep_rules(self._rules_by_mod | {mod: rules})

    def keep_mods(self, mods: set[str]) -> None:
        """Drops the items and the rules of every other mod."""
        self.hud.keep_mods(lambda mod: not mod or mod in mods)
        self._keep_rules({mod: each for mod, each in self._rules_by_mod.items() if not mod or mod in mods})

    def capture(self) -> GameCapture:
        return GameCapture(self.names, self._rules_by_mod, dict(self.hud.by_audience), self.hud.digest)

    def _keep_rules(self, by_mod: dict[str, Rules]) -> None:
        self._rules_by_mod = {mod: each for mod, each in by_mod.items() if each != Rules()}
        self.rules = Rules.strictest(by_mod.values())
