"""Limits how much each mod sends to each client, by simulated time."""

import msgpack
from attrs import evolve

from lanelife.kernel.commands import Say, SendEvent

BYTES_PER_SECOND = 64_000  # to one player, and as many again to everyone
LEAST_BYTES = 320  # that any event counts for, which makes 200 a second
BURST_SECONDS = 4.0


class Allowances:
    """The bytes that each mod may still send to each player, and to everyone."""

    def __init__(self) -> None:
        # By mod and recipient: when all that was sent will have been earned.
        self._paid_at: dict[tuple[str, int | None], float] = {}
        self._tidy_at = 64

    def trim(self, mod: str, command: SendEvent | Say, now: float) -> SendEvent | Say:
        """The command without the recipients who have had their allowance."""
        content = command.data if isinstance(command, SendEvent) else command.text
        cost = max(len(msgpack.packb(content)), LEAST_BYTES) / BYTES_PER_SECOND
        if len(self._paid_at) >= self._tidy_at:
            self._paid_at = {key: at for key, at in self._paid_at.items() if at > now}
            self._tidy_at = 2 * len(self._paid_at) + 64
        if command.to is None:
            return command if self._spend((mod, None), cost, now) else evolve(command, to=())
        allowed = tuple(each for each in command.to if self._spend((mod, each), cost, now))
        return command if allowed == command.to else evolve(command, to=allowed)

    def _spend(self, key: tuple[str, int | None], cost: float, now: float) -> bool:
        paid_at = max(self._paid_at.get(key, now), now) + cost
        if fits := paid_at <= now + BURST_SECONDS:
            self._paid_at[key] = paid_at
        return fits
