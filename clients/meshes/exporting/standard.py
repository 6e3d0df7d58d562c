"""Meshes in glTF's standard materials, which any engine draws with no shader of ours."""

import numpy as np

from lanelife.clients.meshes.agents.parts import Finish
from lanelife.clients.meshes.exporting import pictures
from lanelife.clients.meshes.exporting.glb import Material, Node, Primitive
from lanelife.clients.meshes.primitives import Array, faces, joined, quads, unit
from lanelife.clients.meshes.scenery import buildings, roads
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkContext
from lanelife.clients.meshes.scenery.lines import Lanes
from lanelife.clients.meshes.scenery.parts import BUILDERS
from lanelife.clients.meshes.scenery.roads import Layer, Style
from lanelife.clients.protocol.chunks import CHUNK_SIZE, Line, StripKind

MATT, PAINT, GLASS = Material("matt"), Material("paint", roughness=0.45), Material("glass", roughness=0.15)
LAYER_STEP = 0.02  # m between surfaces that share a plane. A lane keeps its true height
PROUD = 0.03  # m that a door stands out from its wall
LINE_WIDTH, DASH, DASH_SPACING = 0.14, 3.2, 8.0  # m
SOLIDS = ("street_furniture", "lenses", "trees")
_PLAIN = [("POSITION", "<f4", 3), ("NORMAL", "<f4", 3), ("COLOR_0", "u1", 4)]
_LINEAR = np.round((np.arange(256) / 255) ** 2.2 * 255).astype(np.uint8)  # as glTF's vertex colours are


def standard_chunk(context: ChunkContext) -> Node:
    """A node at the chunk's corner, with a child for each part."""
    chunk, parts = context.geometry.chunk, {"ground": [_ground(context)]}
    # Most of a rural map is squares that hold nothing of their own, and only a neighbour's wood or water.
    is_bare = not any(map(len, (chunk.strips, chunk.marks, chunk.shapes, chunk.runways, chunk.stations)))
    if not is_bare:
        parts |= {
            "roads": _roads(context),
            "buildings": _buildings(context),
            "structures": [_structures(context)],
        }
    parts |= {
        part: [_primitive(BUILDERS[part](context), MATT)] for part in (["trees"] if is_bare else SOLIDS)
    }
    children = [Node(part, each) for part, each in parts.items() if any(len(one.vertices) for one in each)]
    name = "chunk_{}_{}".format(*chunk.key)
    return Node(name, children=children, translation=tuple(context.geometry.corner.tolist()))


def standard_agent(name: str, vertices: Array) -> Node:
    """A proxy, whose material `paint` is white, so that an engine can give it the agent's colour."""
    finish = vertices["uv"][:, 0]
    paint, glass = finish == Finish.PAINT, np.isin(finish, (Finish.GLASS, Finish.SALOON))
    groups = (paint, PAINT), (glass, GLASS), (~paint & ~glass, MATT)
    return Node(name, [_primitive(vertices[which], material) for which, material in groups])


def _primitive(vertices: Array, material: Material) -> Primitive:
    """Indexed triangles, without those that have no area."""
    a, b, c = vertices["position"].reshape(-1, 3, 3).transpose(1, 0, 2)
    is_whole = np.cross(b - a, c - a).any(axis=1) & vertices["normal"].any(axis=1).reshape(-1, 3).all(axis=1)
    vertices = vertices[np.repeat(is_whole, 3)]
    rows = np.zeros(len(vertices), _PLAIN + [("TEXCOORD_0", "<f4", 2)] * bool(material.picture))
    rows["POSITION"], rows["NORMAL"] = vertices["position"], unit(vertices["normal"][:, :3].astype(float))
    rows["COLOR_0"], rows["COLOR_0"][:, 3] = _LINEAR[vertices["color"]], 255
    if material.picture:
        rows["TEXCOORD_0"] = vertices["uv"]
    distinct, indices = np.unique(rows.view(f"V{rows.itemsize}"), return_inverse=True)
    return Primitive(distinct.view(rows.dtype), indices, material)


def _layered(vertices: Array) -> Array:
    vertices["position"][:, 1] += (int(Layer.LANE) - vertices["color"][:, 3].astype(int)) * LAYER_STEP
    return vertices


def _structures(context: ChunkContext) -> Primitive:
    vertices = BUILDERS["structures"](context)
    under_paving = vertices["color"][:, 3] > 0
    vertices[under_paving] = _layered(vertices[under_paving])
    return _primitive(vertices, MATT)


def _ground(context: ChunkContext) -> Primitive:
    square = np.array([[(0, 0, 0), (0, 0, 1), (1, 0, 1), (1, 0, 0)]]) * CHUNK_SIZE
    sheet = _layered(BUILDERS["terrain"](context) if context.hilly else faces(square, 0, layer=Layer.GROUND))
    sheet["color"], sheet["uv"] = 255, sheet["position"][:, ::2] / CHUNK_SIZE
    picture, has_holes = pictures.land_cover(context)
    return _primitive(sheet, Material("ground", picture, repeats=False, has_holes=has_holes))


def _roads(context: ChunkContext) -> list[Primitive]:
    surfaces = [BUILDERS[part](context) for part in ("surfaces", "tunnels")]
    vertices = _layered(joined([*surfaces, _lines(context.geometry.lanes)]))
    striped = vertices["extra"][:, 2] == Style.ZEBRA
    vertices["color"][striped] = 255
    zebra = Material("zebra", pictures.zebra())
    return [_primitive(vertices[~striped], MATT), _primitive(vertices[striped], zebra)]


def _lines(lanes: Lanes) -> Array:
    """The lines between lanes, and the rails. Each lane paints its half of a line."""
    road = lanes.of_kind(StripKind.ROAD) & (lanes.strip["junction"] == 0)
    plain = np.zeros((len(lanes.half), 4))
    parts = []
    for side, line in (-1, lanes.strip["left_line"]), (1, lanes.strip["right_line"]):
        left, right = np.sort([side * lanes.half, side * (lanes.half - LINE_WIDTH / 2)], axis=0)
        parts.append(lanes.ribbon(road & (line == Line.CENTRE), left, right, roads.PAINT, plain, Layer.ZEBRA))
        segment, middle = lanes.every(road & (line == Line.DASHED), DASH_SPACING)
        a, b = (middle + lanes.right[segment] * offset[segment, None] for offset in (left, right))
        step = lanes.ahead[segment] * DASH / 2
        parts.append(faces(quads(a - step, b - step, b + step, a + step), roads.PAINT, layer=Layer.ZEBRA))
    for at in (-roads.GAUGE / 2, roads.GAUGE / 2):
        edges = at - roads.RAIL_WIDTH / 2, at + roads.RAIL_WIDTH / 2
        parts.append(lanes.ribbon(lanes.of_kind(StripKind.RAIL), *edges, roads.STEEL, plain, Layer.KERB))
    return joined(parts)


def _buildings(context: ChunkContext) -> list[Primitive]:
    walls = BUILDERS["walls"](context).copy()
    doors = faces(buildings.door_frames(walls), 0xFFFFFF, [(0, 1), (1, 1), (1, 0), (0, 0)])
    doors["position"] += doors["normal"][:, :3] * (PROUD / 127)
    top = walls["extra"][:, 1]
    walls["uv"][:, 1] *= np.floor(top / buildings.STOREY + 0.1) / np.maximum(top, 1)
    return [
        _primitive(walls, Material("walls", pictures.window())),
        _primitive(doors, Material("doors", pictures.door(), repeats=False)),
        _primitive(BUILDERS["roofs"](context), MATT),
    ]
