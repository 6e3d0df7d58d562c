"""Describes the selected agent, lane or junction, with its live figures."""

import numpy as np

from lanelife.clients.protocol.chunks import Light, MarkKind, StripKind, lights
from lanelife.clients.protocol.records import State
from lanelife.clients.viewer.panels.stats import KMH
from lanelife.clients.viewer.session.session import Session

Figures = tuple[str, list[tuple[str, str]]]  # a title, and rows of name and value
DOING = {State.MOVE: "moving", State.WAIT: "waiting", State.DWELL: "at a stop", State.IDLE: "idle"}
SIGNS = {MarkKind.STOP: "stop sign", MarkKind.YIELD: "give way", MarkKind.LEVEL_CROSSING: "level crossing"}


def describe(session: Session) -> Figures:
    return _agent(session) if session.selection.agent else _lanes(session)


def _agent(session: Session) -> Figures:
    row = session.camera_controller.find(session.selection.agent)
    if row is None:
        return "Gone", []
    name = session.replica.catalog.types[row["type"]].name.rpartition(".")[2].replace("_", " ").capitalize()
    rows = [("Speed", f"{abs(row['speed']) * KMH:.0f} km/h"), ("State", DOING[State(int(row["state"]))])]
    if row["line"]:
        rows.append(("Line", bytes(row["line"]).decode(errors="replace")))
    if row["owner"]:
        rows.append(("Driver", session.replica.players.get(int(row["owner"]), "")))
    details = session.client.watch("agent", {"id": session.selection.agent}, every=0.25)
    if details and details.get("id") == session.selection.agent and details.get("waits_for"):
        rows.append(("Waits for", str(details["waits_for"]).replace("_", " ")))
    return f"{name} {row['id']}", rows


def _lanes(session: Session) -> Figures:
    heat, selection = session.scene.heat, session.selection
    members = heat.members(selection.lane, selection.junction)
    if not len(members):
        return "Out of range", []
    strips, cars = heat.strips[members], heat.cars[members]
    speed = f"{np.average(heat.speed[members], weights=cars) * KMH:.0f} km/h" if cars.any() else "-"
    rows = [("Cars", f"{cars.sum():.0f}"), ("Speed", speed), ("Queue", f"{heat.queue[members].sum():.0f}")]
    if not selection.junction:
        rows.append(("Limit", f"{strips['speed'][0] * KMH:.0f} km/h"))
    title = "Junction" if selection.junction else "Track" if strips["kind"][0] == StripKind.RAIL else "Road"
    return title, rows + _signals(session, strips["key"])


def _signals(session: Session, keys: np.ndarray) -> list[tuple[str, str]]:
    map_index, welcome = session.scene.map_index, session.replica.welcome
    rows = {}
    for geometry in map_index.geometries.values():
        marks = geometry.chunk.marks[(geometry.chunk.marks["lane"][:, None] == keys).any(axis=1)]
        for mark, light in zip(marks, lights(marks, session.settings.tick), strict=True):
            origin = (
                f"From {('north', 'west', 'south', 'east')[round(float(mark['heading']) / (np.pi / 2)) % 4]}"
            )
            if mark["kind"] == MarkKind.LIGHT and welcome:
                ends = (mark["green"], mark["green"] + mark["amber"], mark["cycle"])[light]
                left = (
                    ends - (session.settings.tick + int(mark["offset"])) % max(int(mark["cycle"]), 1)
                ) / welcome.tick_rate
                rows[origin] = f"{Light(light).name.lower()} for {left:.0f} s"
            elif mark["kind"] in SIGNS:
                rows.setdefault(origin, SIGNS[mark["kind"]])
    return sorted(rows.items())
