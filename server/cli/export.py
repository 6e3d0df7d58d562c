"""`lanelife export`."""

from pathlib import Path
from typing import Annotated

from lanelife.kernel.errors import InputError
from lanelife.server.cli.options import Mods, WorldFile, output
from lanelife.server.terminal import bar, compile_notice, notice, status


def export(
    world: WorldFile, out: Annotated[Path, output("--out", "F.glb", "The file to write.")], mod: Mods = None
) -> None:
    """Write the map as glTF, in the axes and metres that clients are sent."""
    if out.suffix.lower() != ".glb":
        raise InputError(f"--out: {out}: the name of a binary glTF file ends in .glb")
    from lanelife.kernel.world import World
    from lanelife.server.export import Export
    from lanelife.server.worlds import load_setup

    with compile_notice(), status(f"loading {world}") as step:
        loaded = World(load_setup(world, mods=mod or (), scripts=False, progress=step))
        job = Export(loaded)
    for text in loaded.notices:
        notice(text)
    with bar(f"building {len(job.squares):,} squares", len(job.squares)) as advance:
        size = job.write(out, advance)
    print(f"wrote {out}, {size / 1e6:,.1f} MB")
