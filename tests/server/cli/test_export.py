import json
import struct

import numpy as np
import pytest
import trimesh

from lanelife.clients.meshes.exporting import glb
from lanelife.kernel.errors import InputError
from support.engines import validated
from support.pages import ROOT
from support.serving import cli
from support.shared import shared_file


def document(file):
    data = file.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


@pytest.fixture
def road(tmp_path):
    way = {"id": "a", "class": "road", "points": [[1000, -700], [1300, -700]]}
    network = {"format": "lanelife/network@1", "attribution": "© Someone", "ways": [way]}
    (file := tmp_path / "road.json").write_text(json.dumps(network))
    return file


@pytest.mark.parametrize("world", ["town", "helsinki"])
def test_an_export_passes_the_validator(tmp_path, world):
    source = ROOT / "configs/town.json" if world == "town" else shared_file("maps/helsinki-centre.osm.pbf")
    cli("export", source, "--out", out := tmp_path / "map.glb")
    [report] = validated(out)
    assert report["faults"] == [] and report["triangles"] > 100_000
    assert {"ground", "roads", "buildings"} <= {node["name"] for node in document(out)["nodes"]}


def test_an_export_has_the_axes_and_the_credit_of_the_stream(tmp_path, road):
    cli("export", road, "--out", out := tmp_path / "new/Road.GLB")
    scene = trimesh.load_scene(out, "glb")
    nodes = [scene.graph[name] for name in scene.graph.nodes_geometry if name.startswith("roads")]
    points = np.concatenate(
        [trimesh.transform_points(scene.geometry[name].vertices, at) for at, name in nodes]
    )
    assert (points.min(0) + points.max(0)) / 2 == pytest.approx([1150, 0, -700], abs=1)
    assert np.ptp(points[:, 0]) == pytest.approx(300, abs=20) and np.ptp(points[:, 2]) < 20
    assert document(out)["asset"]["copyright"] == "© Someone"


def test_a_failed_export_says_why_and_leaves_the_old_file(tmp_path, road, monkeypatch):
    (out := tmp_path / "map.glb").write_bytes(b"old")
    monkeypatch.setattr(glb, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="export a part of the map"):
        cli("export", road, "--out", out)
    with pytest.raises(InputError, match=r"ends in \.glb"):
        cli("export", road, "--out", tmp_path / "map.gltf")
    assert out.read_bytes() == b"old" and sorted(tmp_path.iterdir()) == [out, road]
