"""The files of the page and of its library, as they are served."""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path

from lanelife.server.web.messages import Body, tag_of

CLIENTS = Path(str(files("lanelife.clients")))
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".ts": "text/plain; charset=utf-8",
    ".svg": "image/svg+xml",
}
_PART = re.compile(r'^export \* from "\./(.+)";\n', re.MULTILINE)
_IMPORT = re.compile(r'^(/\*\* @)?import .* from "\./.*\n', re.MULTILINE)


@cache
def page_files() -> dict[str, tuple[str, str, Body]]:
    """Each file's type, tag and body, by path. No other path reaches the disk."""
    folder = CLIENTS / "web"
    names = sorted(each.relative_to(folder).as_posix() for each in folder.rglob("*") if each.suffix in TYPES)
    texts = {name: _joined(name) for name in names if not name.startswith("library/")}
    # Or a browser would find the modules one round trip after another.
    preloads = "".join(f'<link rel="modulepreload" href="{name}">' for name in texts if name.endswith(".js"))
    texts["index.html"] = texts["index.html"].replace("<!-- modules -->", preloads)
    served = {
        f"/{name}": (TYPES[Path(name).suffix], tag_of(text.encode()), Body.compressed(text.encode()))
        for name, text in texts.items()
    }
    return served | {"/": served["/index.html"]}


@cache
def meshes_version() -> bytes:
    """Changes with the code that makes meshes, so that no browser keeps those of another release."""
    sources = [each for each in sorted(CLIENTS.rglob("*")) if each.suffix in (".py", ".glsl")]
    return tag_of(*(each.read_bytes() for each in (*sources, Path(__file__).with_name("models.py")))).encode()


def _joined(name: str) -> str:
    """A file with the modules that it hands on inside it, so that a game can copy the library as one file."""
    return _PART.sub(lambda part: "\n" + _IMPORT.sub("", _text(part[1])), _text(name))


def _text(name: str) -> str:
    return (CLIENTS / "web" / name).read_text(encoding="utf-8")
