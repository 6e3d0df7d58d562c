"""Makes delivery vans double-park: each stops once in every round, at a moment of its own."""

from lanelife.mods import Agents, Context, Mod

ROUND_SECONDS = 100.0
STOP_SECONDS = 30.0

mod = Mod()


@mod.behaviour(role="delivery", every=1)
def make_stops(ctx: Context, vans: Agents) -> None:
    delivering = (ctx.time + vans.luck("round") * ROUND_SECONDS) % ROUND_SECONDS < STOP_SECONDS
    vans[delivering & ~vans.kerb].stop_at_kerb()
    vans[~delivering & vans.kerb].drive_on()
