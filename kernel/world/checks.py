"""Checks a command's own values. Compiled code checks no bounds, so nothing may get past here."""

from functools import cache
from typing import Any

import numpy as np
from attrs import NOTHING, fields

from lanelife.kernel import commands as c
from lanelife.kernel.arrays import Array
from lanelife.kernel.commands import command_from_data, command_to_data
from lanelife.kernel.documents.schema import key_of, structure
from lanelife.kernel.documents.values import MAX_COORDINATE
from lanelife.kernel.engine.orders import are_speeds
from lanelife.kernel.errors import CommandError, DocumentError
from lanelife.kernel.policy import MAX_RADIUS
from lanelife.kernel.views import OBSERVER_POSE

MAX_SPEED = 200.0
MAX_HEADING = 1e6
MAX_DENSITY = 100.0
MAX_TYPES, MAX_CLASSES = 65_535, 255

_RANGES: dict[str, tuple[float, float]] = {
    "pos": (-MAX_COORDINATE, MAX_COORDINATE),
    "heading": (-MAX_HEADING, MAX_HEADING),
    "speed": (0, MAX_SPEED),
    "radius": (0, MAX_RADIUS),
    "despawn_radius": (0, 2 * MAX_RADIUS),
    "density": (0, MAX_DENSITY),
}
_POSE_LIMITS = np.array([*[MAX_COORDINATE] * 3, MAX_HEADING, *[MAX_COORDINATE] * 3, MAX_HEADING, MAX_SPEED])


def checked(command: c.Command) -> c.Command:
    """Checks a command, and gives a private copy of it as a replay would read it back."""
    if isinstance(command, c.MoveObservers):
        return c.MoveObservers(_poses(command.poses))
    if isinstance(command, c.SteerAgents):
        return _steering(command)
    if isinstance(command, c.GameCommand):
        return _as_given(command)
    try:
        command = command_from_data(command_to_data(command), command.name)
    except DocumentError as error:
        raise CommandError(str(error)) from None
    except (AttributeError, TypeError, ValueError) as error:
        if isinstance(command, c.SpawnAgent | c.RemoveAgent | c.SetBody | c.TakeOver):
            _as_given(command)  # which names the field
        raise CommandError(f"not a well-formed command: {error}") from None
    for name, (low, high) in _RANGES.items():
        _within(command, name, getattr(command, name, None), low, high)
    if isinstance(command, c.SetCatalog):
        _catalog(command)
    return command


def _as_given(command: c.Command) -> c.Command:
    """Reads the fields as they are. Writing them out first would turn a wrong number into text."""
    kind: Any = type(command)
    given = {
        key: value
        for key, name, is_required in _keys(kind)
        if (value := getattr(command, name)) is not None or is_required
    }
    try:
        return structure(given, kind, command.name)
    except DocumentError as error:
        raise CommandError(str(error)) from None


@cache
def _keys(kind: Any) -> list[tuple[str, str, bool]]:
    return [(key_of(field), field.name, field.default is NOTHING) for field in fields(kind)]


def _within(command: c.Command, name: str, value: Any, low: float, high: float) -> None:
    if value is not None and not all(low <= number <= high for number in np.ravel(value)):
        raise CommandError(f"{command.name}: {name}: expected {low:g} to {high:g}, got {value}")


def _poses(poses: Any) -> Any:
    if not isinstance(poses, np.ndarray) or poses.dtype != OBSERVER_POSE or poses.ndim != 1:
        raise CommandError("observer.move: poses: expected an array of views.OBSERVER_POSE")
    poses = poses.copy()
    sound = np.abs(poses.view(np.float64).reshape(-1, len(_POSE_LIMITS) + 1)[:, 1:]) <= _POSE_LIMITS
    if not sound.all():
        row, column = np.argwhere(~sound)[0]
        name = (OBSERVER_POSE.names or ())[column + 1]
        expected = f"expected a size up to {_POSE_LIMITS[column]:g}, got {poses[row][name]}"
        raise CommandError(f"observer.move: poses[{row}].{name}: {expected}")
    return poses


def _ids(ids: Any) -> Array:
    try:
        return np.array(ids, np.int64).ravel()
    except (TypeError, ValueError, OverflowError):
        raise CommandError("agent.steer: agents: expected ids") from None


def _steering(command: c.SteerAgents) -> c.SteerAgents:
    ids = _ids(command.agents)
    return c.SteerAgents(
        ids,
        None if command.speed is None else checked_speeds(command.speed, len(ids)),
        None if command.kerb is None else bool(command.kerb),
        None if command.destination is None else checked_destination(command.destination),
        None if command.give_way is None else bool(command.give_way),
    )


def checked_ids(ids: Any) -> Array:
    try:
        return c.read_ids(ids)
    except DocumentError as error:
        raise CommandError(f"ids: {error}") from None


def checked_speeds(speed: Any, count: int) -> Array:
    speeds = np.empty(count)
    try:
        speeds[:] = speed
    except (TypeError, ValueError, OverflowError):
        raise CommandError("agent.steer: speed: expected one for all, or a speed for each agent") from None
    if not are_speeds(speeds, MAX_SPEED):
        raise CommandError(f"agent.steer: speed: expected 0 to {MAX_SPEED:g}, or NaN")
    return speeds


def checked_destination(destination: Any) -> tuple[float, float]:
    try:
        x, z = np.array(destination, np.float64).reshape(2).tolist()
    except (TypeError, ValueError, OverflowError):
        raise CommandError("agent.steer: destination: expected [x, z]") from None
    if not (abs(x) <= MAX_COORDINATE and abs(z) <= MAX_COORDINATE):
        raise CommandError(
            f"agent.steer: destination: expected {-MAX_COORDINATE:g} to {MAX_COORDINATE:g}, got {[x, z]}"
        )
    return x, z


def _catalog(command: c.SetCatalog) -> None:
    classes, types = [each.name for each in command.catalog.classes], command.catalog.types
    if not 0 < len(set(classes)) == len(classes) <= MAX_CLASSES or not 0 < len(types) <= MAX_TYPES:
        raise CommandError(
            f"catalog.set: expected 1 to {MAX_CLASSES} distinct classes and 1 to {MAX_TYPES} types"
        )
    for each in types:
        sizes = (each.length, each.width, each.cars, each.cruise or 1, each.max_speed or 1)
        if each.agent_class not in classes or not each.colors or not 0 < min(sizes) <= max(sizes) <= 1000:
            raise CommandError(
                f"catalog.set: {each.name}: expected a known class, a colour, and sizes above zero"
            )
        for key, message in command.catalog.road_problems(each):
            raise CommandError(f"catalog.set: {each.name}: {key}: {message}")
