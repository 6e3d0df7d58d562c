"""Meshes with the attributes that our own shaders read, for the page."""

from itertools import starmap

import numpy as np

from lanelife.clients.meshes.exporting.glb import Node, Primitive
from lanelife.clients.meshes.primitives import VERTEX, Array
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext
from lanelife.clients.meshes.scenery.parts import BUILDERS
from lanelife.clients.meshes.scenery.street_furniture import booms

TREE_STEP = 1 / 16  # m. Trees are most of a download, and round numbers compress well
# An underscore marks an attribute as the application's own.
_RAW = np.dtype(
    [(f"{'_' * (name != 'position')}{name.upper()}", VERTEX[name]) for name in VERTEX.names or ()]
)


def raw_node(name: str, vertices: Array) -> Node:
    return Node(name, [Primitive(vertices.view(_RAW))])


def raw_chunk(context: ChunkContext) -> list[Node]:
    """A node for each part, relative to the chunk's corner, and one that lists the booms."""
    parts = {part: build(context) for part, build in BUILDERS.items()}
    parts["trees"]["position"] = np.round(parts["trees"]["position"] / TREE_STEP) * TREE_STEP
    return [*starmap(raw_node, parts.items()), Node("booms", extras={"hinges": booms(context).tolist()})]
