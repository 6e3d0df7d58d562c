"""The light of each hour, under a clear sky and under cloud. Colours are linear."""

import numpy as np

from lanelife.clients.meshes.primitives import Array, unit

STEPS_AN_HOUR = 6
NOON_SUN, MOON = unit(np.array([-0.3, 0.82, 0.6])), unit(np.array([0.5, 0.6, 0.55]))  # towards each
DAY_HOURS = 14.0  # from sunrise to sunset, with noon halfway
LOWEST_SUN = 3.0  # degrees, below which its shadows grow no longer
LUMA = np.array([0.3, 0.55, 0.15])
# By the sun's height in degrees, in thousandths: direct light, light from above and from below,
# the horizon and the zenith.
_CLEAR = {
    -13: ((20, 26, 42), (26, 33, 62), (16, 18, 28), (13, 16, 32), (2, 4, 12)),
    -6: ((0, 0, 0), (60, 70, 140), (40, 40, 60), (110, 90, 150), (12, 25, 90)),
    0: ((0, 0, 0), (170, 180, 290), (130, 110, 120), (520, 330, 270), (50, 100, 290)),
    4: ((950, 500, 220), (260, 280, 410), (230, 180, 160), (720, 550, 440), (80, 170, 440)),
    13: ((1000, 780, 520), (360, 410, 550), (340, 290, 240), (700, 720, 760), (100, 240, 600)),
    30: ((980, 882, 706), (400, 470, 620), (400, 360, 310), (660, 760, 860), (100, 270, 680)),
}
_LIT_WINDOWS = {0: 0.26, 2: 0.1, 4: 0.08, 6: 0.3, 18: 0.5, 22: 0.44, 24: 0.26}  # their share, by hour
LAMPS, HEADLIGHTS = 3, 15  # their places in a row


def table() -> Array:
    """Clear, then overcast: for each step of the day, the 24 numbers of common.glsl from `to_sun` on."""
    hours = np.linspace(0, 24, 24 * STEPS_AN_HOUR + 1)
    turn = (hours - 12) * np.pi / DAY_HOURS
    height = np.degrees(np.arcsin(NOON_SUN[1])) * np.cos(turn.clip(-np.pi, np.pi))
    up, bearing = np.radians(np.maximum(height, LOWEST_SUN)), np.arctan2(*NOON_SUN[::2]) - turn
    sun = np.c_[np.sin(bearing) * np.cos(up), np.sin(up), np.cos(bearing) * np.cos(up)]

    def by_height(heights: list[int], values: Array | list[float]) -> Array:
        return np.interp(height, heights, values)

    keys = np.array(list(_CLEAR.values())).reshape(len(_CLEAR), -1) / 1000
    colors = np.column_stack([by_height(list(_CLEAR), column) for column in keys.T]).reshape(-1, 5, 3)
    clear = np.zeros((len(hours), 6, 4))
    clear[:, 0, :3], clear[:, 1:, :3] = np.where(height[:, None] < -4, MOON, sun), colors
    clear[:, 0, 3] = by_height([-4, -1], [1, 0])  # lamps
    clear[:, 1, 3] = np.interp(hours, list(_LIT_WINDOWS), list(_LIT_WINDOWS.values()))
    clear[:, 3, 3] = by_height([0, 5], [1, 0])  # headlights
    clear[:, 4, 3] = by_height([-13, -6], [1, 0])  # stars

    overcast, grey = clear.copy(), (colors @ LUMA)[..., None] * [0.96, 1.0, 1.07]
    overcast[:, 1, :3] *= 0.08
    overcast[:, 2:4, :3] = grey[:, 1:3] + grey[:, :1] * [[0.2], [0.04]] * np.sin(up)[:, None, None]
    overcast[:, 4:, :3] = grey[:, 3:4] * [[0.68], [0.42]]
    overcast[:, 2, 3], overcast[:, 4, 3] = 1, 0  # cloud, stars
    overcast[:, 3, 3] = np.maximum(clear[:, 3, 3], 0.35)
    return np.array([clear, overcast]).reshape(2, len(hours), -1).round(4)
