"""Prints a server's replies as text, for `ctl`."""

import json
from typing import Any

from lanelife.server.terminal import notice


def show_fields(result: dict[str, Any]) -> None:
    for name, value in result.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            _show_table(name, value)
        elif value is not None or len(result) == 1:
            print(f"{name}: {_text(value)}")


def _show_table(title: str, rows: list[dict[str, Any]]) -> None:
    cells = [list(rows[0]), *([_text(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print(f"{title}:")
    for line in cells:
        print("  " + "  ".join(map(str.ljust, line, widths)).rstrip())


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_part(part)}" for name, part in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_part, value)) or "none"
    if isinstance(value, str):
        return value if value.isprintable() else repr(value)
    return "-" if value is None else json.dumps(round(value, 3) if isinstance(value, float) else value)


def _part(value: Any) -> str:
    return f"({_text(value)})" if value and isinstance(value, dict | list) else _text(value)


def show_invite(result: dict[str, Any]) -> None:
    print(result["invite"], flush=True)
    if result.get("link"):
        notice(f"in a browser: {result['link']}")


def show_status(status: dict[str, Any]) -> None:
    pace = "paused" if status["paused"] else f"{status['tick_rate']} Hz at speed {status['speed']:g}"
    timing = f"mean {status['tick_ms']:.1f} ms, 99% under {status['tick_ms_p99']:.1f} ms"
    show_fields(
        {
            "world": f"{status['name']} ({status['id']})",
            "tick": f"{status['tick']}, {pace}",
            "ticks": f"{timing}, {status['late_tick_share']:.1%} late",
            **{
                name: status[name] for name in ("overload", "clients", "agents", "replay", "save", "problems")
            },
            "relay": status.get("relay"),
            "web": status.get("web"),
            "memory": f"{status['rss_mb']:.0f} MB",
        }
    )
