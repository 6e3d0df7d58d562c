"""A small glTF model."""

import json
import wave

import trimesh
from trimesh.transformations import translation_matrix
from trimesh.visual.material import PBRMaterial

VISUAL = {
    "paintMaterial": "paint",
    "wheelNodes": ["front", "rear"],
    "frontWheelNodes": ["front"],
    "rotors": ["fan"],
}


def cart_glb():
    """A painted box on two wheels, under a magenta rotor that hangs from a node of its own."""
    scene = trimesh.Scene()
    scene.graph.update("fan", matrix=translation_matrix((0, 2, 0)))
    for name, parent, size, at, material, color in (
        ("body", None, (1.8, 1, 4), (0, 0.9, 0), "paint", (90, 90, 90)),
        ("front", None, (0.2, 0.8, 0.8), (0.9, 0.4, 1.4), "rubber", (9, 9, 9)),
        ("rear", None, (0.2, 0.8, 0.8), (0.9, 0.4, -1.4), "rubber", (9, 9, 9)),
        ("blade", "fan", (3, 0.1, 3), (0, 0, 0), "magenta", (255, 0, 255)),
    ):
        mesh = trimesh.creation.box(size)
        mesh.visual = trimesh.visual.TextureVisuals(
            material=PBRMaterial(material, baseColorFactor=(*color, 255))
        )
        scene.add_geometry(mesh, name, name, parent, translation_matrix(at))
    return scene.export(file_type="glb")


def write_cart_mod(folder, weight):
    """A mod with one type, which has a model and a sound."""
    (mod := folder / "carts").mkdir()
    (mod / "mod.toml").write_text('name = "carts"\nversion = "1.0.0"\n')
    (mod / "cart.glb").write_bytes(cart_glb())
    with wave.open(str(mod / "hum.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    role = {"role": "car", "length": 4, "width": 1.8, "height": 2, "weight": weight, "visual": VISUAL}
    components = {
        "renderable": {"kind": "gltf", "ref": "cart.glb"},
        "audioSource": {"sound": "hum.wav"},
        "ambientRole": role,
    }
    pack = {
        "format": "molen/types@1",
        "namespace": "carts",
        "types": {"carts.cart": {"components": components}},
    }
    (mod / "carts.types.json").write_text(json.dumps(pack))
    return mod
