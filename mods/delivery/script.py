"""Each van stops once in every round, at a moment of its own."""

from lanelife.mods import Agents, Context, Mod

ROUND_SECONDS = 100.0
STOP_SECONDS = 30.0
OPEN_ROAD_SPEED = 9.0  # a slower van is in a queue or by a junction, where nobody could pass it

mod = Mod()


@mod.behaviour(role="delivery", every=1)
def make_stops(ctx: Context, vans: Agents) -> None:
    delivering = (ctx.time + vans.luck("round") * ROUND_SECONDS) % ROUND_SECONDS < STOP_SECONDS
    vans[delivering & ~vans.kerb & (vans.speed > OPEN_ROAD_SPEED)].stop_at_kerb()
    vans[~delivering & vans.kerb].drive_on()
