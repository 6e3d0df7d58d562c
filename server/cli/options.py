"""How commands declare an option."""

from typing import Any

import typer


def option(name: str, metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False, **more)
