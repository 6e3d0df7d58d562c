"""Reads a binary glTF file as coloured triangles, or says what in it cannot be drawn.

trimesh reads the nodes, the geometry and the images. It rounds or misreads colours, and skips much in
silence, so the document is checked here first, and colours are worked out from its own numbers.
"""

import io
import json
import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lanelife.clients.meshes.primitives import Array, unit

MOST_TRIANGLES = 300_000
_HEADER = struct.Struct("<4sIII4s")  # magic, version, length; then the JSON chunk's length and type
_TRIANGLE_FAN = 6
_SPECULAR, _TEXTURE_TRANSFORM = "KHR_materials_pbrSpecularGlossiness", "KHR_texture_transform"
_EXTENSIONS = {
    _SPECULAR,
    _TEXTURE_TRANSFORM,
    "EXT_texture_webp",
    "KHR_materials_unlit",
    "KHR_lights_punctual",
}
_EXPORT_WITHOUT = {
    "KHR_draco_mesh_compression": "Draco compression",
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_texture_basisu": "KTX2 textures",
}
_INSET = 0.01  # a corner's texel is taken this far towards its triangle's middle, clear of an atlas's seams

Document = dict[str, Any]


class Primitive(NamedTuple):
    """Triangles of one material, in the model's space. Each array has a row of three corners a triangle."""

    nodes: tuple[str, ...]  # its own node's name, then those of its ancestors
    material: str | None
    corners: Array
    normals: Array
    colors: Array  # sRGB, 0 to 255


def read_glb(content: bytes) -> Iterator[Primitive]:
    """Yields a model's triangles.

    It raises ValueError for what cannot be drawn, and for a damaged file whatever that happens to cause.
    """
    import trimesh  # slow to import, and most worlds have no model

    document, binary = _split(content)
    _check(document)
    materials = _prepare(document)
    # From bytes, so that a server's model cannot name other files on this machine.
    scene = trimesh.load_scene(io.BytesIO(_join(document, binary)), file_type="glb", process=False)
    placed = [(node, scene.geometry[scene.graph[node][1]]) for node in scene.graph.nodes_geometry]
    placed = [(node, mesh) for node, mesh in placed if hasattr(mesh, "faces")]
    triangles = sum(len(mesh.faces) for _, mesh in placed)
    if not 0 < triangles <= MOST_TRIANGLES:
        raise ValueError(f"it has {triangles} triangles, and the limit is {MOST_TRIANGLES}")
    for node, mesh in placed:
        material, matrix, nodes = materials[int(mesh.visual.material.name)], scene.graph[node][0], [node]
        while (parent := scene.graph.transforms.parents.get(nodes[-1])) not in (None, *nodes):
            nodes.append(parent)
        faces = mesh.faces[:, :: 1 if np.linalg.det(matrix) > 0 else -1]
        corners = mesh.vertices[faces] @ matrix[:3, :3].T + matrix[:3, 3]
        normals = unit(mesh.vertex_normals[faces] @ np.linalg.inv(matrix[:3, :3]))
        name, colors = material.get("name"), _colors(mesh, faces, material, document)
        yield Primitive(tuple(nodes), name, corners, normals, colors)
        if material.get("doubleSided"):
            yield Primitive(tuple(nodes), name, corners[:, ::-1], -normals[:, ::-1], colors[:, ::-1])


def _split(content: bytes) -> tuple[Document, bytes]:
    """The JSON document, and the chunks after it."""
    if len(content) < _HEADER.size or _HEADER.unpack_from(content)[:2] != (b"glTF", 2):
        raise ValueError("it is not a binary glTF 2 file")
    _, _, length, text_length, _ = _HEADER.unpack_from(content)
    if length > len(content):
        raise ValueError("it is cut short")
    end = _HEADER.size + text_length
    return json.loads(content[_HEADER.size : end]), content[end:]


def _join(document: Document, binary: bytes) -> bytes:
    text = json.dumps(document).encode()
    return (
        _HEADER.pack(b"glTF", 2, _HEADER.size + len(text) + len(binary), len(text), b"JSON") + text + binary
    )


def _primitives(document: Document) -> Iterator[Document]:
    return (each for mesh in document.get("meshes", ()) for each in mesh["primitives"])


def _check(document: Document) -> None:
    for name in document.get("extensionsRequired", ()):
        if name not in _EXTENSIONS:
            raise ValueError(
                f"it needs {name}; export it without {_EXPORT_WITHOUT.get(name, 'that extension')}"
            )
    for buffer in document.get("buffers", ()):
        _check_inside("buffer", buffer)
    for primitive in _primitives(document):
        if primitive.get("mode") == _TRIANGLE_FAN:
            raise ValueError("it has triangle fans; export it as triangles")
        if any("sparse" in document["accessors"][index] for index in primitive["attributes"].values()):
            raise ValueError("it has sparse accessors; export it without them")


def _check_inside(what: str, source: Document) -> None:
    if not source.get("uri", "data:").startswith("data:"):
        raise ValueError(
            f"its {what} {source['uri'][:80]!r} is outside the file; export it with that embedded"
        )


def _prepare(document: Document) -> list[Document]:
    """Rewrites the document so that trimesh passes colours on untouched, and returns the real materials.

    Each material that trimesh sees is named by its index. The last is glTF's default.
    """
    materials: list[Document] = [*document.get("materials", ()), {}]
    document["materials"] = [
        {"name": str(index)} | ({"baseColorTexture": texture} if (texture := _base_color(each)[1]) else {})
        for index, each in enumerate(materials)
    ]
    for primitive in _primitives(document):
        material = materials[primitive.setdefault("material", len(materials) - 1)]
        given = primitive["attributes"]
        uv_set = _base_color(material)[1].get("texCoord", 0)
        names = {"POSITION": "POSITION", "NORMAL": "NORMAL", "COLOR_0": "_COLOR", f"TEXCOORD_{uv_set}": "_UV"}
        primitive["attributes"] = {new: given[old] for old, new in names.items() if old in given}
    return materials


def _base_color(material: Document) -> tuple[list[float], Document]:
    """A material's linear factor, and its reference to a texture, which may be empty."""
    if older := material.get("extensions", {}).get(_SPECULAR):
        return older.get("diffuseFactor", [1, 1, 1])[:3], older.get("diffuseTexture", {})
    values = material.get("pbrMetallicRoughness", {})
    return values.get("baseColorFactor", [1, 1, 1])[:3], values.get("baseColorTexture", {})


def _colors(mesh: Any, faces: Array, material: Document, document: Document) -> Array:
    """The product of the factor, the vertex colour and the texel. Only the texel is stored as sRGB."""
    factor, texture = _base_color(material)
    linear, attributes = np.ones((*faces.shape, 3)) * factor, mesh.vertex_attributes
    if "_COLOR" in attributes:
        linear *= _normalised(attributes["_COLOR"])[faces, :3]
    if texture and "_UV" in attributes:
        if (image := mesh.visual.material.baseColorTexture) is None:
            _check_inside(
                "texture", document["images"][document["textures"][texture["index"]].get("source", 0)]
            )
            raise ValueError("a texture is not a PNG, JPEG or WebP image")
        uv = _transformed(_normalised(attributes["_UV"])[faces], texture)
        uv += (uv.mean(axis=1, keepdims=True) - uv) * _INSET
        column, row = np.moveaxis(np.floor(uv * image.size).astype(int) % image.size, -1, 0)
        linear *= _from_srgb(np.asarray(image.convert("RGB"))[row, column] / 255)
    return np.round(_to_srgb(np.clip(linear, 0, 1)) * 255)


def _normalised(values: Array) -> Array:
    return values / np.iinfo(values.dtype).max if values.dtype.kind == "u" else values.astype(float)


def _transformed(uv: Array, texture: Document) -> Array:
    transform = texture.get("extensions", {}).get(_TEXTURE_TRANSFORM, {})
    cos, sin = math.cos(angle := transform.get("rotation", 0)), math.sin(angle)
    return uv * transform.get("scale", 1) @ np.array([[cos, -sin], [sin, cos]]) + transform.get("offset", 0)


def _from_srgb(values: Array) -> Array:
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def _to_srgb(values: Array) -> Array:
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)
