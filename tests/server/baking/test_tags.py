import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lanelife.kernel.documents.network import Way
from lanelife.kernel.documents.schema import structure, unstructure
from lanelife.server.baking.tags.ways import _KEYS, read_way


def tags_of(text):
    return {"highway": "residential"} | dict(pair.split("=", 1) for pair in text.split("&"))


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("lanes=1;2", {"lanes": 1}),
        ("lanes=-1", {"lanes": None}),
        ("lanes=3&lanes:forward=2", {"lanes": 3, "lanes_forward": 2, "lanes_backward": 1}),
        ("maxspeed=80; 50", {"speed": 22.22}),
        ("maxspeed=35 mph;40 mph", {"speed": 15.65}),
        ("maxspeed=none", {"speed": 36.11}),
        ("maxspeed=DE:zone30", {"speed": 8.33}),
        ("maxspeed=signals", {"speed": None}),
        ("oneway=1", {"oneway": True}),
        ("oneway= True", {"oneway": True}),
        ("oneway=reversible", {"oneway": True}),
        ("oneway=yes; no", {"oneway": True}),
        ("highway=motorway", {"oneway": True}),
        ("highway=motorway_link&oneway=no", {"oneway": False}),
        ("junction=roundabout", {"oneway": True, "roundabout": True}),
        ("junction=circular", {"oneway": True, "roundabout": False}),
        ("highway=footway&width=1,8", {"width": 1.8}),
        ("width=2.5 m", {"width": 2.5}),
        ("width=16'6\"", {"width": 5.03}),
        ("width=200", {"width": None}),
        ("layer=0;0.5", {"layer": 0}),
        ("highway=unclassified;tertiary", {"subclass": "unclassified"}),
        ("bridge=no&tunnel=no", {"bridge": False, "tunnel": False, "layer": 0}),
        ("bridge=viaduct", {"bridge": True, "layer": 1}),
        ("tunnel=yes&layer=-3", {"tunnel": True, "layer": -3}),
        ("tunnel=building_passage", {"tunnel": False, "layer": 0}),
        ("highway=footway&footway=crossing&oneway=yes", {"subclass": "crossing", "oneway": None}),
        (
            "oneway=yes&turn:lanes=left|none|through;right",
            {"turn_lanes_forward": ("left", "", "through;right")},
        ),
        ("oneway=yes&lanes=2&turn:lanes=left||", {"lanes": 2, "turn_lanes_forward": ()}),
        ("access=no&motorcar=yes", {"way_class": "road"}),
        ("highway=&route=ferry", {"way_class": "water", "subclass": "ferry"}),
        ("highway=&waterway=river&boat=yes", {"way_class": "water"}),
    ],
)
def test_tags_become_fields(tags, expected):
    [style] = read_way(tags_of(tags)).styles
    assert {key: style.fields.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    "tags",
    [
        "area=yes",
        "access=private",
        "motor_vehicle=no",
        "highway=service&service=parking_aisle",
        "highway=track",
        "highway=construction",
        "highway=footway&indoor=yes",
        "highway=cycleway&foot=no",
        "highway=&railway=rail&service=yard",
        "highway=footway&railway=platform",
    ],
)
def test_ways_that_traffic_should_not_use_are_skipped_with_a_reason(tags):
    parsed = read_way(tags_of(tags))
    assert not parsed.styles
    assert parsed.notes[0].startswith("skipped")


WORDS = [
    "yes",
    "no",
    "-1",
    "0",
    "3",
    "99",
    "1e9",
    "2,5",
    "٣",
    "rail",
    "primary",
    "ferry",
    "left",
    "|",
    ";",
    "lane",
    "designated",
    " ",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.dictionaries(st.sampled_from(sorted(_KEYS)), st.lists(st.sampled_from(WORDS), max_size=3).map("".join))
)
@example({"zone:maxspeed": "-1"})
def test_any_tags_give_a_valid_way(tags):
    for style in read_way(tags | {"highway": "primary"}).styles:
        for fields in (style.fields, style.fields | style.on_the_left):
            data = unstructure(Way(points=np.eye(2), **fields))
            assert unstructure(structure(data, Way)) == data
