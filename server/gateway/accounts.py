"""How many messages each connection may still send, and when it was last heard."""

import math

import numpy as np

BURST_SECONDS = 5  # of the message rate


class Accounts:
    """An account for each connection, by number.

    They are arrays, so that many reports are counted at once.
    """

    def __init__(self) -> None:
        self.allowances, self.heard, self._rates = np.zeros((3, 0))
        self._free: list[int] = []

    def open(self, rate: float, now: float) -> int:
        if not self._free:
            count = len(self.heard)
            self._free += range(2 * count, count - 1, -1)
            self.allowances, self.heard, self._rates = (
                np.append(column, np.full(count + 1, blank))
                for column, blank in ((self.allowances, 0), (self.heard, math.inf), (self._rates, 0))
            )
        number = self._free.pop()
        self.allowances[number], self.heard[number], self._rates[number] = rate * BURST_SECONDS, now, rate
        return number

    def close(self, number: int) -> None:
        self.heard[number] = math.inf
        self._free.append(number)

    def set_rate(self, number: int, rate: float) -> None:
        """Changes a rate, and the allowance in proportion."""
        self.allowances[number] *= rate / self._rates[number]
        self._rates[number] = rate

    def renew(self, seconds: float) -> None:
        np.minimum(self.allowances + self._rates * seconds, self._rates * BURST_SECONDS, out=self.allowances)

    def silent_since(self, time: float) -> list[int]:
        return np.flatnonzero(self.heard < time).tolist()
