"""How close a driver is to what it follows, by the Intelligent Driver Model."""

from typing import Any

from numpy import float32 as f4

from lanelife.kernel.agents.state import jit
from lanelife.kernel.jit import Row

STANDING_GAP = 1.1  # times its least gap: the furthest back that a driver in a queue comes to rest


@jit.any_width
def crowding(speed: Any, gap: Any, speed_ahead: Any, least_gap: Any, headway: Any, closing: Any) -> Any:
    """The square of the gap that a driver wants, over the gap that it has."""
    share = (least_gap + max(speed * (headway + (speed - speed_ahead) * closing), f4(0))) / max(gap, f4(0.01))
    return share * share


@jit.inner
def idm_braking(agent: Row, gap: float, speed_ahead: float) -> float:
    """The braking that something `gap` metres ahead asks of an agent."""
    return agent.max_accel * crowding(agent.speed, gap, speed_ahead, agent.gap, agent.headway, agent.closing)


@jit.inner
def can_stop_by(agent: Row, line: float) -> bool:
    """Whether an agent could stop at an odometer reading with comfort."""
    return agent.speed * agent.speed <= 2 * agent.brake * (line + 0.1 - agent.odometer)
