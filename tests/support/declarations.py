"""Makes lanelife.d.ts from the JSDoc of the library as it is served.

To write it anew, run `python -m support.declarations` in tests/.
"""

import gzip
import tempfile
from pathlib import Path

from lanelife.server.web.page import page_files
from support.engines import output, tool
from support.pages import ROOT

FILE = ROOT / "clients/web/lanelife.d.ts"
HEAD = "// The types of lanelife.js, made from its JSDoc by tests/support/declarations.py.\n"


def write_library(file):
    """Writes /lanelife.js, as a game that has taken a copy has it."""
    _, _, body = page_files()["/lanelife.js"]
    file.write_bytes(gzip.decompress(body.data))
    return file


def make():
    flags = ["--allowJs", "--declaration", "--emitDeclarationOnly", "--strict", "--skipLibCheck", "--noCheck"]
    flags += ["--target", "es2022", "--typeRoots", "none"]
    with tempfile.TemporaryDirectory() as folder:
        library = write_library(Path(folder) / "lanelife.js")
        output(tool("node"), tool("typescript") / "bin/tsc", *flags, library)
        return HEAD + library.with_suffix(".d.ts").read_text(encoding="utf-8")


if __name__ == "__main__":
    FILE.write_bytes(make().encode())
