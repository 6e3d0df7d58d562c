"""Ambulances ask for way, and a player can call the nearest one."""

from attrs import frozen

from lanelife.mods import Agents, Context, Mod, Point, Refused

mod = Mod()


@frozen
class Emergency:
    at: Point


@mod.behaviour(role="ambulance", every=0.5)
def sound_sirens(ctx: Context, ambulances: Agents) -> None:
    ambulances[~ambulances.give_way].ask_way()


@mod.command(role="player")
def dispatch(ctx: Context, emergency: Emergency) -> int:
    """Send the nearest ambulance, and answer with its id."""
    ambulances = ctx.agents(role="ambulance")
    if not ambulances:
        raise Refused("no ambulance is on the road")
    nearest = ambulances[ambulances.distance_to(*emergency.at).argmin()]
    nearest.go_to(*emergency.at)
    ctx.emit("dispatched", {"ambulance": nearest.id[0], "at": emergency.at})
    return int(nearest.id[0])
