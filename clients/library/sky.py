"""The clock and the weather that all of a world's clients share."""

from attrs import frozen

HOURS_PER_DAY = 24.0


@frozen
class Sky:
    """The hour at tick 0, how long a day takes if the clock runs, and the rain and fog from 0 to 1."""

    start_hour: float = 12.0
    day_seconds: float | None = None
    rain: float = 0.0
    fog: float = 0.0

    def hour_at(self, seconds: float) -> float:
        """The time of day, this long after the world began."""
        days = seconds / self.day_seconds if self.day_seconds else 0.0
        return (self.start_hour + days * HOURS_PER_DAY) % HOURS_PER_DAY
