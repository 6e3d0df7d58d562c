"""Builds glTF from the messages that clients are sent. It is slow, so it runs in a worker."""

import json
from collections.abc import Sequence

from attrs import asdict

from lanelife.clients.meshes.agents.lights import lights, signs
from lanelife.clients.meshes.agents.models import ModelError, read_model
from lanelife.clients.meshes.agents.proxies import proxy
from lanelife.clients.meshes.exporting.glb import Node, glb_parts
from lanelife.clients.meshes.exporting.raw import raw_chunk, raw_node
from lanelife.clients.meshes.exporting.standard import standard_agent, standard_chunk
from lanelife.clients.meshes.fixtures import FIXTURES
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play import heat
from lanelife.clients.protocol import codec
from lanelife.clients.protocol.chunks import Chunk, ChunkKey
from lanelife.clients.protocol.messages import TypeInfo
from lanelife.clients.shading import sources, tiers, tuning


def chunk_node(key: ChunkKey, around: Sequence[bytes]) -> Node:
    """A square of the map in standard materials, from the messages of the chunks around it."""
    return standard_chunk(_context(key, around))


def chunk(key: ChunkKey, around: Sequence[bytes], credit: str | None, is_raw: bool) -> bytes:
    return b"".join(
        glb_parts(raw_chunk(_context(key, around)) if is_raw else [chunk_node(key, around)], credit)
    )


def agent(kind: TypeInfo, motion: str, model: bytes | None, is_raw: bool) -> bytes:
    """A type's proxy. Raw, it has each level of detail, and its model or the reason that that is missing."""
    if not is_raw:
        return b"".join(glb_parts([standard_agent(kind.name, proxy(kind, motion, fine=True))]))
    coarse = proxy(kind, motion, fine=False)
    parts = {
        "coarse": coarse,
        "fine": proxy(kind, motion, fine=True),
        "lights": lights(coarse),
        "signs": signs(coarse),
    }
    nodes = [raw_node(name, vertices) for name, vertices in parts.items()]
    try:
        nodes += [raw_node("model", read_model(model, kind))] if model else []
    except ModelError as error:
        nodes.append(Node("model", extras={"problem": str(error)}))
    return b"".join(glb_parts(nodes))


def fixtures() -> bytes:
    return b"".join(glb_parts(raw_node(name, build()) for name, build in FIXTURES.items()))


def shading() -> bytes:
    """All that the page's renderer shares with the desktop's, as JSON."""
    described = {
        "shaders": sources.shader_sources(),
        "constants": {name: str(value) for name, value in sources.CONSTANTS.items()},
        "frame": {
            "bytes": sources.FRAME.itemsize,
            "offsets": {name: at for name, (_, at, *_) in (sources.FRAME.fields or {}).items()},
        },
        "tiers": list(map(asdict, tiers.TIERS.values())),
        "tuning": {name: value for name, value in vars(tuning).items() if name.isupper()},
        "heat": {"scale": heat.SCALE, "tableWidth": heat.TABLE_WIDTH, "haloRadius": heat.HALO_RADIUS},
    }
    return json.dumps(described, default=codec.plain).encode()


def _context(key: ChunkKey, around: Sequence[bytes]) -> ChunkContext:
    index, chunks = MapIndex(), map(codec.decode_from_server, around)
    index.set_chunks({key: Chunk(key)} | {each.key: each for each in chunks})
    neighbours = index.neighbours(index.geometries[key])
    return ChunkContext(
        index.geometries[key], {key: each for key, each in index.geometries.items() if each in neighbours}
    )
