"""Measures the CPU time of meshing a chunk, of `shot` and `export`, and of a viewer's start.

xvfb-run -s "-screen 0 1280x720x24" uv run python benchmarks/scenery.py
"""

import sys
import tempfile
import time
from pathlib import Path

from inputs import CITIES, MAPS, bundled
from measuring import measured

from lanelife.clients.library import View
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.meshes.scenery.parts import BUILDERS
from lanelife.kernel.setup import starting_observer
from lanelife.kernel.world import World
from lanelife.server.hosting.spawn import server_process
from lanelife.server.streaming.local import replica_of
from lanelife.server.worlds import load_setup

HILLS = [
    MAPS / "monaco.osm.pbf",
    "--bbox=7.41,43.725,7.44,43.75",
    "--heights",
    MAPS / "monaco-srtm-n43e007.hgt.zip",
]
REACH = 450.0  # m of map, as at the lowest tier


def command_seconds(*arguments: object) -> float:
    """Runs `lanelife`, and returns the CPU time of all its processes."""
    return measured(sys.executable, "-m", "lanelife.server.cli", *arguments)["cpu_seconds"]


def meshing(world: Path) -> str:
    setup, index, costs = load_setup(world), MapIndex(), []
    start = setup.observers[0] if setup.observers else starting_observer(setup.network)
    index.set_chunks(replica_of(World(setup), start.pos, View(0, REACH)).chunks)
    for geometry in index.geometries.values():
        context = ChunkContext(geometry, {each.chunk.key: each for each in index.neighbours(geometry)})
        for build in BUILDERS.values():
            began = time.process_time()
            build(context)
            costs.append(time.process_time() - began)
    return (
        f"{sum(costs) / len(index.geometries) * 1e3:.0f} ms a chunk, longest part {max(costs) * 1e3:.0f} ms"
    )


def main(folder: Path) -> None:
    worlds = {"town": bundled("town"), "Helsinki": folder / "flat.json", "Monaco": folder / "hills.json"}
    command_seconds("bake", CITIES["helsinki"], "--out", worlds["Helsinki"])
    command_seconds("bake", *HILLS, "--out", worlds["Monaco"])
    for name, world in worlds.items():
        shot = command_seconds("shot", world, "--out", folder / "shot.png")
        export = command_seconds("export", world, "--out", glb := folder / "map.glb")
        with server_process(world) as server:
            view = command_seconds("view", server.invite, "--spectate", "--seconds", 0.1)
        print(
            f"{name}: {meshing(world)}; shot {shot:.1f} s; export {export:.1f} s, "
            f"{glb.stat().st_size / 1e6:.0f} MB; a viewer's first frame {view:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
