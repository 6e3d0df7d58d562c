"""Draws cost against agents and players, as cost.png, from a folder that everything.py has filled."""

import json
import sys
from pathlib import Path
from typing import Any

from inputs import CITIES
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

TICK_MS = 1000 / 30


def read(file: Path) -> dict[str, Any]:
    lines = (line.partition(" ") for line in file.read_text().splitlines())
    return {name: json.loads(figures) for name, _, figures in lines}


def line(axes: Axes, rows: list[dict[str, Any]], x: str, y: str, label: str, style: str = "o-") -> None:
    axes.plot([row[x] for row in rows], [row[y] for row in rows], style, label=label)


def against_agents(axes: Axes, traffic: dict[str, Any]) -> None:
    for name, rows in traffic["scaling"].items():
        line(axes, rows, "agents", "yards", f"Lanelife, {name.title()}")
    line(axes, [traffic[name]["sumo"] for name in CITIES], "agents", "yards", "SUMO, three cities", "s:")
    axes.set(
        xscale="log", yscale="log", xlabel="Agents", ylabel="Yards per agent and tick", title="The kernel"
    )
    axes.set_ylim(bottom=1)


def against_players(axes: Axes, load: dict[str, Any]) -> None:
    line(axes, load["sizing"]["steps"], "players", "tick_ms_p99", "99th percentile")
    line(axes, load["sizing"]["steps"], "players", "tick_ms_mean", "Mean")
    axes.axhline(TICK_MS, color="grey", linestyle="--", label="One tick at 30 Hz")
    axes.set(xlabel="Players", ylabel="Milliseconds a tick", title="The server, on Porto")
    axes.set_ylim(bottom=0)


def draw(folder: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    against_agents(left, read(folder / "traffic.txt"))
    against_players(right, read(folder / "load-crowd.txt"))
    for axes in (left, right):
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.grid(alpha=0.3)
        axes.legend(fontsize=9)
    figure.savefig(folder / "cost.png", dpi=100)


if __name__ == "__main__":
    draw(Path(sys.argv[1]))
