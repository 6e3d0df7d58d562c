"""Sets when a refused agent asks again: no sooner than what stands in its way could be gone."""

from lanelife.kernel.agents.state import Sim, jit

IDLE_SECONDS = 6  # the longest that an agent goes without thinking
ASKS_A_SECOND, LONGEST_RETRY = 4, 2.0  # at most; and seconds, since a holder may give its claim back


@jit.inner
def retry_soon(sim: Sim) -> None:
    sim.run.retry_ticks = max(sim.clock.rate // ASKS_A_SECOND, 1)


@jit.inner
def retry_after(sim: Sim, seconds: float) -> None:
    """Notes that what stands in the way lasts at least this long."""
    sim.run.retry_ticks = max(sim.run.retry_ticks, int(min(seconds, LONGEST_RETRY) * sim.clock.rate))
