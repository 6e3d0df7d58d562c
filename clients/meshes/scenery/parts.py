"""The parts that a chunk is drawn in, and what builds each."""

from collections.abc import Callable

from lanelife.clients.meshes.primitives import Array
from lanelife.clients.meshes.scenery import buildings, land, roads, street_furniture, structures, terrain
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext

BUILDERS: dict[str, Callable[[ChunkContext], Array]] = {
    "surfaces": roads.surfaces,
    "tunnels": roads.tunnels,
    "cutting_masks": structures.cutting_masks,
    "cover": land.cover,
    "terrain": terrain.hills,
    "walls": buildings.walls,
    "roofs": buildings.tops,
    "structures": structures.structures,
    "lenses": street_furniture.lenses,
    "street_furniture": street_furniture.street_furniture,
    "glows": street_furniture.glows,
    "trees": land.trees,
}
# These need no rebuilding when a neighbour arrives.
SELF_CONTAINED = ("tunnels", "cutting_masks", "walls", "roofs")
