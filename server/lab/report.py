"""Writes a result as one HTML page that needs no other file."""

from html import escape

from lanelife.kernel.documents.network import Network
from lanelife.server.lab import plots
from lanelife.server.lab.statistics import METRICS
from lanelife.server.lab.tables import Result, cells, is_leaderboard, setting

PLOTTED = 20
PAIRED = ("delay", "throughput", "speed")
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2330; max-width: 880px; margin: 2em auto; }
svg { width: 100%; font-size: 12px; } line { stroke-width: 2; }
.better { stroke: #0b7fab; fill: #0b7fab; } .worse { stroke: #d1495b; fill: #d1495b; }
.unclear { stroke: #8a919e; fill: #8a919e; } .rank { fill: white; pointer-events: none; }
.grid { stroke: #e3e6eb; stroke-width: 1; } .zero { stroke: #1d2330; stroke-width: 1; }
.road { stroke: #c3c8d1; fill: none; } .summary { font-size: 18px; font-weight: 600; }
table { border-collapse: collapse; width: 100%; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 8px; text-align: left; border-bottom: 1px solid #e3e6eb; }
"""
_KEY = "Bars are 95% intervals. Blue is clearly better, red is clearly worse, and grey could be chance."
_CAUTION = "Only the rows run on fresh seeds are confirmed: among many others, some look clear by chance."


def as_html(result: Result, network: Network | None) -> str:
    title = escape(f"{'Leaderboard' if is_leaderboard(result) else 'A/B'}: {result['world']}")
    head, *rows = cells(result)
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style><h1>{title}</h1>',
        f'<p class="summary">{escape(result["summary"])}</p>',
        f"<p>{'<br>'.join(map(escape, setting(result)))}</p>",
        *(_leaderboard_plots(result, network) if is_leaderboard(result) else _comparison_plots(result)),
        f"<h2>Figures</h2><table>{_row(head, 'th')}",
        *(_row(row, "td") for row in rows),
        "</table>",
    ]
    if network is not None and network.attribution:
        parts.append(f"<p>Map data: {escape(network.attribution)}</p>")
    return "\n".join([*parts, "</html>\n"])


def _row(row: list[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>"


def _interval(label: str, row: Result, scale: float = 1.0) -> plots.Interval:
    low, high = (row["difference"] if row[end] is None else row[end] for end in ("low", "high"))
    return plots.Interval(label, row["difference"] * scale, low * scale, high * scale, row["verdict"])


def _leaderboard_plots(result: Result, network: Network | None) -> list[str]:
    rows, metric = result["leaderboard"], METRICS[result["objective"]]
    leaders = [_interval(f"{row['rank']}. {row['label']}", row) for row in rows[:PLOTTED]]
    parts = [
        f"<h2>The leaders</h2><p>{_KEY} {_CAUTION}</p>",
        plots.intervals(leaders, f"difference in {metric.title} ({metric.unit})"),
    ]
    return parts + (["<h2>Where they are</h2>", plots.street_map(network, rows)] if network and rows else [])


def _comparison_plots(result: Result) -> list[str]:
    shares = [
        _interval(METRICS[name].title, row, 100 / abs(row["baseline"]))
        for name, row in result["metrics"].items()
        if row["baseline"]
    ]
    parts = [f"<h2>Differences</h2><p>{_KEY}</p>", plots.intervals(shares, "% of the baseline")]
    parts.append("<h2>Seed by seed</h2>")
    for name in PAIRED:
        pairs = [(run["baseline"][name], run["change"][name]) for run in result["runs"]]
        metric = METRICS[name]
        parts.append(plots.paired(pairs, f"{metric.title} ({metric.unit})", metric.gain))
    return parts
