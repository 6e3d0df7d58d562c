"""The libraries decode, extrapolate and convert as the Python client does."""

import json
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lanelife.clients.library import AGENT
from support import vectors
from support.engines import HARNESSES, output, tool


def expected():
    published = vectors.published()
    found = {"secrets": [each["sent"] for each in published["secrets"]]}
    for case in published["cases"]:
        found[case["name"]] = [step.get("expect", step.get("malformed", False)) for step in case["steps"]]
    return found


def test_the_published_vectors_are_current():
    assert vectors.differences(vectors.make(), vectors.published()) == [], vectors.__doc__


def test_the_vectors_have_every_field_of_an_agent():
    assert set(AGENT.names) - set(vectors.COLUMNS) == {"entered", "left"}  # `alpha` stands for these


def test_a_difference_is_found_where_it_is():
    assert vectors.differences({"a": [1, 2.0, True]}, {"a": [1.0005, 2.002, 1]}, "") == [
        ".a[1]: 2.002 is not 2.0",
        ".a[2]: 1 is not True",
    ]


def test_javascript_agrees_with_the_vectors(served_library):
    found = output(tool("node"), HARNESSES / "replay_vectors.js", served_library, vectors.FILE)
    assert vectors.differences(expected(), json.loads(found)) == []


def test_csharp_agrees_with_the_vectors(start):
    with start("csharp") as puppet:
        assert vectors.differences(expected(), puppet.do("vectors", file=str(vectors.FILE))) == []


@pytest.mark.parametrize(("engine", "mirror"), [("GODOT", 1), ("UNITY_5_3_OR_NEWER", -1)])
def test_a_model_stands_and_faces_as_its_agent_does(start, engine, mirror):
    pos, heading, pitch, axes = np.array([30.0, 2.0, -40.0]), 2.2, 0.3, np.array([mirror, 1, 1])
    with start("csharp", engine) as puppet:
        found = puppet.do("axes", pos=pos.tolist(), heading=heading, pitch=pitch)
    nose = [math.sin(heading) * math.cos(pitch), math.sin(pitch), math.cos(heading) * math.cos(pitch)]
    side, _, forward = Rotation.from_quat(found["rotation"]).apply(np.eye(3))
    assert found["position"] == pytest.approx(pos * axes) and found["back"] == pytest.approx(pos)
    assert forward == pytest.approx(nose * axes, abs=1e-6) and side[1] == pytest.approx(0, abs=1e-6)
    assert found["bearing"] == pytest.approx(math.atan2(30, -40))


@pytest.mark.parametrize(
    ("link", "address", "token"),
    [
        ("https://example.org/#token=a-b_C", "https://example.org/", "a-b_C"),
        ('\ufeff "HTTPS://Example.org:443/#token=T"\r\n', "https://example.org/", "T"),
        ("<https://example.org:8443/town#name=x&token=T&y>", "https://example.org:8443/town/", "T"),
        ("https://example.org/town/index.html?spectate", "https://example.org/town/", None),
        ("wss://example.org/ws#token=T", "https://example.org/", "T"),
        ("example.org/#token=T", "https://example.org/", "T"),
        ("localhost:7682", "http://localhost:7682/", None),
        ("http://[::1]:7682/#token=", "http://[::1]:7682/", None),
    ],
)
def test_a_link_is_read_as_people_paste_it(puppet, link, address, token):
    assert puppet.do("read_link", link=link) == [address, token]


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ("lanelife://example.org:7680?token=SECRET", "an invite for the desktop"),
        ("http://example.org/#token=SECRET", "starts with https://"),
        ("https://example.org/?token=SECRET", "after the #"),
        ("https://example.org:port/#token=SECRET", "a link looks like"),
        ("ftp://example.org/#token=SECRET", "a link looks like"),
        ("", "a link looks like"),
    ],
)
def test_a_bad_link_is_explained_and_not_repeated(puppet, link, cause):
    error = puppet.ask("read_link", link=link)["error"]
    assert cause in error and "SECRET" not in error
