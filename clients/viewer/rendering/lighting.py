"""Turns a world's hour and weather into a frame's light."""

import math

import numpy as np

from lanelife.clients.library.sky import Sky
from lanelife.clients.meshes.primitives import unit
from lanelife.clients.shading import tuning

NOON = tuning.DAYLIGHT[0, 12 * tuning.DAYLIGHT_STEPS]


class Lighting:
    """A frame's light, as a row of the table of daylight, and its rain and fog, which ease to the world's."""

    def __init__(self) -> None:
        self.light, self.rain, self.fog = NOON, 0.0, 0.0
        self._time = -math.inf
        self._made_from: object = None

    @property
    def is_night(self) -> bool:
        """Whether lamps are lit, and nothing casts a shadow."""
        return bool(self.light[tuning.LAMPS_AT] > 0)

    @property
    def has_headlights(self) -> bool:
        return bool(self.light[tuning.HEADLIGHTS_AT] > 0)

    def update(self, sky: Sky, hour: float, time: float, outdoors: float) -> None:
        """Follows the sky.

        As `outdoors` falls to 0, in a tunnel or on the thermal map, it is a clear noon.
        """
        step, self._time = (time - self._time) / tuning.WEATHER_SECONDS, time
        self.rain = min(self.rain + min(max(sky.rain - self.rain, -step), step), outdoors)
        self.fog = min(self.fog + min(max(sky.fog - self.fog, -step), step), outdoors)
        # By whole minutes, or the shadows' edges would never stand still.
        row, share = divmod(math.floor(hour * 60) * tuning.DAYLIGHT_STEPS / 60, 1)
        cloud = min(max(self.rain, self.fog) / tuning.OVERCAST_AT, 1.0)
        if self._made_from != (made_from := (row, share, cloud, outdoors)):
            self._made_from, weights = made_from, np.outer([1 - cloud, cloud], [1 - share, share])
            light = np.tensordot(weights, tuning.DAYLIGHT[:, int(row) : int(row) + 2])
            self.light = NOON + (light - NOON) * outdoors
            self.light[:3] = unit(self.light[:3])

    def haze(self, height: float) -> float:
        """How much light is lost in a metre, for a camera this high. The air is thinner from above."""
        murk = self.fog**2 * tuning.FOG_HAZE + self.rain * tuning.RAIN_HAZE
        return tuning.HAZE / (1 + height * tuning.HAZE * 10) + murk / (1 + height * murk * 2)
