"""Draws fewer pixels at the lowest tier, for as long as a machine cannot keep its frame rate."""

from attrs import evolve

from lanelife.clients.shading.tiers import TIERS, Tier

LOWEST = TIERS["minimum"]
COARSE = evolve(LOWEST, most_pixels=960 * 540)
TRIAL_SECONDS = 2.0
TOO_SLOW, QUICK_ENOUGH = 15.0, 21.0  # frames a second. The second leaves room for the pixels that come back


class Resolution:
    """Switches the lowest tier between its two sizes of picture, by the frame rate."""

    def __init__(self) -> None:
        self._frames, self._seconds = 0, 0.0

    def after_frame(self, tier: Tier, seconds: float) -> Tier:
        """Counts a frame that took this long, and returns the tier for the next."""
        self._frames, self._seconds = self._frames + 1, self._seconds + seconds
        if self._seconds < TRIAL_SECONDS:
            return tier
        rate, self._frames, self._seconds = self._frames / self._seconds, 0, 0.0
        if tier == LOWEST and rate < TOO_SLOW:
            return COARSE
        return LOWEST if tier == COARSE and rate > QUICK_ENOUGH else tier
