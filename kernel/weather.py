"""The policy's `weather` block, and the rain and fog that it gives at each second."""

import hashlib
from typing import Annotated

from attrs import frozen

from lanelife.kernel.documents.values import Number
from lanelife.kernel.views import Weather

Share = Annotated[float, Number(0, 1)]
Slowdown = Annotated[float, Number(0, 0.9)]

CHANGE_SECONDS = 30  # from one spell's weather to the next's
STEPS = 20  # of a spell's strength, so that clients are seldom told of a change
WEAKEST_SPELL = 0.4


@frozen
class WeatherPatch:
    """Changes to the weather. None leaves a field as it is."""

    enabled: bool | None = None
    rain: Share | None = None
    fog: Share | None = None
    rain_share: Share | None = None
    fog_share: Share | None = None
    spell_seconds: Annotated[float, Number(CHANGE_SECONDS, 1e7)] | None = None
    rain_slowdown: Slowdown | None = None
    fog_slowdown: Slowdown | None = None


@frozen
class WeatherPolicy:
    """Steady rain and fog, and the shares of the time that have a spell of each. The first spell is clear."""

    enabled: bool = True
    rain: float = 0.0
    fog: float = 0.0
    rain_share: float = 0.0
    fog_share: float = 0.0
    spell_seconds: float = 300.0
    # The share of its speed that a driver gives up in the heaviest rain, and in the thickest fog.
    rain_slowdown: float = 0.15
    fog_slowdown: float = 0.3

    @property
    def has_spells(self) -> bool:
        return self.enabled and bool(self.rain_share or self.fog_share)

    def at(self, seconds: int, seed: int) -> Weather:
        """The weather this long after a world with this seed began."""
        if not self.has_spells:
            return Weather(self.rain, self.fog) if self.enabled else Weather()
        spell, since = divmod(seconds, self.spell_seconds)
        change = min(since / CHANGE_SECONDS, 1.0)

        def strength(name: str, steady: float, share: float) -> float:
            before, now = (_spell(seed, name, int(spell) - back, share) for back in (1, 0))
            return max(steady, round((before + (now - before) * change) * STEPS) / STEPS)

        return Weather(
            strength("rain", self.rain, self.rain_share), strength("fog", self.fog, self.fog_share)
        )

    def speed_factor(self, weather: Weather) -> float:
        """The multiplier on the speed that drivers wish for."""
        return (1 - self.rain_slowdown * weather.rain) * (1 - self.fog_slowdown * weather.fog)


def _spell(seed: int, name: str, number: int, share: float) -> float:
    draw = int.from_bytes(hashlib.blake2b(f"{seed} {name} {number}".encode(), digest_size=6).digest()) / 2**48
    return 1 - (1 - WEAKEST_SPELL) * draw / share if number > 0 and draw < share else 0.0
