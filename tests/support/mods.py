"""Worlds with scripts in them."""

from lanelife.kernel.world import World
from lanelife.mods.loading.scenes import scene_setup
from lanelife.mods.scripting.runner import ModRunner
from support.documents import scene


def running(*mods, document=None):
    """A runner on a crossroads, and the list that its reports go to."""
    reports = []
    return ModRunner(World(scene_setup(document or scene(), mods=mods)), reports.append), reports


def state_of(runner, mod="x"):
    return runner.world.mod_states.by_mod.get(mod, {})


def answer(runner, name, payload=None, **caller):
    ticket = runner.call(name, payload, **caller)
    return next(outcome for outcome in runner.step() if outcome.ticket == ticket)
