"""Writes nodes, meshes and materials as a binary glTF file."""

import json
import struct
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from lanelife.clients.meshes.primitives import Array

MOST_BYTES = (1 << 32) - 1  # the format counts them in 32 bits
_COMPONENTS = {"i1": 5120, "u1": 5121, "u2": 5123, "u4": 5125, "f4": 5126}
_VERTICES, _INDICES, _CLAMP = 34962, 34963, 33071
_LINEAR, _TRILINEAR = 9729, 9987


class TooLargeError(ValueError):
    """More than one glTF file can hold."""


@frozen
class Material:
    """A matt material, whose colour is the vertices' times that of a PNG picture, if it has one."""

    name: str
    picture: bytes | None = None
    repeats: bool = True
    has_holes: bool = False
    roughness: float = 0.9


@frozen(eq=False)
class Primitive:
    """Triangles of one material. The fields of `vertices` are glTF's attributes, and bytes are normalised."""

    vertices: Array
    indices: Array | None = None
    material: Material | None = None


@frozen(eq=False)
class Node:
    name: str
    primitives: Sequence[Primitive] = ()
    children: Sequence["Node"] = ()
    translation: tuple[float, ...] | None = None
    extras: Any = None


def glb_parts(nodes: Iterable[Node], credit: str | None = None) -> list[bytes]:
    """A file of one scene, in pieces to be written one after another."""
    writer = _Writer()
    roots = [writer.node(node) for node in nodes]
    asset = _present(version="2.0", generator="Lanelife", copyright=credit)
    buffers = [{"byteLength": writer.size}] if writer.size else None
    document = _present(asset=asset, scenes=[_present(nodes=roots)], buffers=buffers, **writer.tables)
    text = json.dumps(document | {"scene": 0}, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    if (size := 20 + len(text) + (writer.size and 8 + writer.size)) > MOST_BYTES:
        raise _too_large()
    parts = [struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON"), text]
    return parts + ([struct.pack("<I4s", writer.size, b"BIN"), *writer.blocks] if writer.size else [])


def _too_large() -> TooLargeError:
    return TooLargeError("a glTF file holds at most 4 GiB")


def _present(**fields: Any) -> dict[str, Any]:
    """glTF allows neither null nor an empty list."""
    return {name: value for name, value in fields.items() if value is not None and value != []}


class _Writer:
    def __init__(self) -> None:
        self.tables: dict[str, list[Any]] = {}
        self.blocks: list[bytes] = []
        self.size = 0
        self._materials: dict[Material, int] = {}

    def node(self, node: Node) -> int:
        primitives = [self._primitive(each) for each in node.primitives if len(each.vertices)]
        return self._add(
            "nodes",
            name=node.name,
            mesh=self._add("meshes", name=node.name, primitives=primitives) if primitives else None,
            children=[self.node(child) for child in node.children],
            translation=node.translation,
            extras=node.extras,
        )

    def _add(self, table: str, **fields: Any) -> int:
        self.tables.setdefault(table, []).append(_present(**fields))
        return len(self.tables[table]) - 1

    def _view(self, data: bytes, **fields: Any) -> int:
        offset, padding = self.size, bytes(-len(data) % 4)
        self.blocks += data, padding
        self.size += len(data) + len(padding)
        if self.size > MOST_BYTES:
            raise _too_large()
        return self._add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(data), **fields)

    def _accessor(self, view: int, values: Array, **fields: Any) -> int:
        return self._add(
            "accessors",
            bufferView=view,
            componentType=_COMPONENTS[values.dtype.str[1:]],
            type=f"VEC{values.shape[1]}" if values.ndim > 1 else "SCALAR",
            count=len(values),
            **fields,
        )

    def _primitive(self, primitive: Primitive) -> dict[str, Any]:
        vertices, indices, attributes = primitive.vertices, None, {}
        view = self._view(vertices.tobytes(), byteStride=vertices.itemsize, target=_VERTICES)
        for name, (_, offset, *_) in (vertices.dtype.fields or {}).items():
            values = vertices[name]
            box = {"min": values.min(0).tolist(), "max": values.max(0).tolist()} if name == "POSITION" else {}
            is_byte = values.itemsize == 1 or None
            attributes[name] = self._accessor(view, values, byteOffset=offset, normalized=is_byte, **box)
        if primitive.indices is not None:
            narrow = primitive.indices.astype("<u2" if len(vertices) < np.iinfo("u2").max else "<u4")
            indices = self._accessor(self._view(narrow.tobytes(), target=_INDICES), narrow)
        material = self._material(primitive.material) if primitive.material else None
        return _present(attributes=attributes, indices=indices, material=material)

    def _material(self, material: Material) -> int:
        if material not in self._materials:
            surface: dict[str, Any] = {"metallicFactor": 0, "roughnessFactor": material.roughness}
            if material.picture:
                wrap = None if material.repeats else _CLAMP
                sampler = self._add(
                    "samplers", magFilter=_LINEAR, minFilter=_TRILINEAR, wrapS=wrap, wrapT=wrap
                )
                image = self._add("images", bufferView=self._view(material.picture), mimeType="image/png")
                surface["baseColorTexture"] = {"index": self._add("textures", source=image, sampler=sampler)}
            alpha = "MASK" if material.has_holes else None
            self._materials[material] = self._add(
                "materials", name=material.name, pbrMetallicRoughness=surface, alphaMode=alpha
            )
        return self._materials[material]
