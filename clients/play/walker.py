"""Simulates a player on foot, who turns on the spot and has no momentum to speak of."""

from attrs import define

from lanelife.clients.play.car import SWING_RATE, Car, Pedals

WALK, RUN, BACKWARDS = 1.8, 6.0, 0.6  # m/s; a share of those
STRIDE_ACCEL = 14.0  # m/s²


@define
class Walker(Car):
    """A player on foot. The throttle walks, and with the handbrake runs."""

    def _control(self, pedals: Pedals, seconds: float) -> None:
        pace = min(RUN if pedals.handbrake else WALK, self.handling.top_speed)
        wanted = pedals.throttle * pace * (1 if pedals.throttle > 0 else BACKWARDS)
        most = STRIDE_ACCEL * seconds
        self.speed += min(max(wanted - self.speed, -most), most)
        self.drift, self.swing = 0.0, pedals.steer * SWING_RATE * seconds
