"""The manual's pages, and the examples in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def command_lines(page):
    """The arguments of each `lanelife` line, with the options in brackets taken too."""
    lines = re.findall(r"^(?: {4})?(?:.*&& )?(?:uv run )?lanelife (.+)", text_of(page), re.MULTILINE)
    return [shlex.split(re.sub(r"\[(--.*?)\]", r"\1", line), comments=True) for line in lines]


def write_examples(page, folder):
    """Writes a page's titled blocks as files, and yields each one's path.

    One that is `continued` is added.
    """
    for name, continued, text in re.findall(
        r'```\w+ title="(.+?)"( continued)?\n(.*?)```', text_of(page), re.DOTALL
    ):
        (path := folder / name).parent.mkdir(exist_ok=True)
        path.write_text((path.read_text() if continued else "") + text)
        yield path
