import hashlib
import json
import sys
from contextlib import suppress

import pytest
from hypothesis import given

from lanelife.kernel.errors import DocumentError, InputError
from lanelife.mods.loading.scenes import load_content
from support.documents import QUICK, damaged, pack, problems_of, role, write_json, write_mod
from support.shared import shared_file

FAMILY = pack(
    "x",
    body={"components": {"vehicle": {"color": "#F00", "spec": {"length": 5, "width": 2, "mass": 900}}}},
    taxi={"extends": "x.body", "components": {"ambientRole": {"role": "Car", "width": 1.9, "max": 30}}},
    tram=role("rail", track="light", visual={"wheelNodes": ["a"]}, colors=["#102030"]),
)


def types_of(*mods):
    return {each.name: each for each in load_content(mods).catalog.types}


def refusal(*mods):
    with pytest.raises(InputError) as caught:
        load_content(mods)
    return str(caught.value)


def order(*mods):
    return [mod.name for mod in load_content(mods).mods]


def test_base_has_the_plain_world():
    types = types_of()
    assert [each.role for each in types.values()].count("car") == 5
    assert {each.role for each in types.values()} == {
        "car",
        "bus",
        "rail",
        "aircraft",
        "walker",
        "prop",
        "heavy_goods",
        "towed",
    }
    bus = types["base.bus"]
    assert (bus.agent_class, bus.stops) == ("car", "bus")
    assert "primary" in bus.subclasses and "residential" not in bus.subclasses


def test_a_type_inherits_and_its_role_wins_over_its_vehicle(tmp_path):
    types = types_of(write_json(tmp_path / "x.json", FAMILY))
    taxi, tram = types["x.taxi"], types["x.tram"]
    assert (taxi.length, taxi.width, taxi.max_speed, taxi.colors) == (5, 1.9, 30, (0xFF0000,))
    assert (tram.agent_class, tram.cars, tram.stops, tram.track) == ("train", 2, "rail", "light")
    assert "x.body" not in types


def test_a_pack_in_a_mod_may_have_any_name(tmp_path):
    mod = write_mod(tmp_path, "x")
    write_json(mod / "Cabs.JSON", pack("x", cab=role(" CAR")))
    write_json(mod / "notes.json", {"fares": 3})
    assert types_of(mod)["x.cab"].components["ambientRole"]["role"] == "car"


def test_no_pack_in_a_mod_is_passed_over_in_silence(tmp_path):
    mod = write_mod(tmp_path, "x")
    write_json(mod / "packs/y.types.json", pack("x", b=role()))
    text = json.dumps(pack("x", a=role()) | {"format": " Molen/Types@1"})
    (mod / "cars.json").write_text(text, encoding="utf-16")
    content = load_content([mod])
    assert "x.a" in content.types and "y.types.json: this pack is not loaded" in content.notices[0]


def test_a_type_with_no_size_is_skipped_with_a_notice(tmp_path):
    content = load_content([write_json(tmp_path / "x.json", pack("x", a=role(length=None)))])
    assert "x.a" not in {each.name for each in content.catalog.types}
    assert "no length" in content.notices[0]


def test_molens_packs_share_a_namespace():
    files = [shared_file(f"documents/molen-{name}.types.json") for name in ("bus", "light-rail", "airliner")]
    added = [each for name, each in types_of(*files).items() if name.startswith("molen.")]
    assert [(each.agent_class, each.length) for each in added] == [
        ("car", 12),
        ("train", 27),
        ("aircraft", 38),
    ]


def test_a_bare_pack_brings_the_mod_of_its_role(tmp_path):
    assert order(write_json(tmp_path / "y.types.json", pack("x", a=role("ferry")))) == [
        "base",
        "boats",
        "x:y",
    ]


@pytest.mark.parametrize(
    ("types", "cause"),
    [
        (pack("x", a=role(lenght=4)), 'ambientRole.lenght: unknown key "lenght"; did you mean "length"?'),
        (pack("x", a={"components": {"ambientRoel": {}}}), 'did you mean "ambientRole"?'),
        (pack("x", a=role("buss")), 'unknown role "buss"; did you mean "bus"?'),
        (pack("x", a={"extends": "x.b"}, b={"extends": "x.a"}), 'a cycle: "x.a" extends "x.b" extends "x.a"'),
        (pack("x", a={"extends": "base.sedn"}), 'did you mean "base.sedan"?'),
        (pack("x", a={"components": {"renderable": {"ref": "../a.glb"}}}), "outside the folder"),
        (pack("x", a={"components": {"renderable": {"kind": "glft"}}}), 'did you mean "gltf"'),
        (pack("x", a={"components": {"renderabel": {}}}), 'did you mean "renderable"'),
        (pack("x", a={"components": {"audiosource": {}}}), 'did you mean "audioSource"'),
        (pack("x", a={"assets": ["/a.glb"]}), "outside the folder"),
        (pack("x", a={"components": {"audioSource": {"sound": "lost.wav"}}}), "cannot read it"),
        (pack("y", a=role()), 'starts with the mod\'s name, "x."'),
        (pack("base", van=role()), 'already defined by base; to change it, list "types.base.van"'),
    ],
)
def test_a_wrong_pack_is_refused_with_file_and_cause(tmp_path, types, cause):
    (tmp_path / "a.glb").write_bytes(b"secret")
    message = refusal(write_mod(tmp_path, "x", types=types))
    assert "own.types.json: types[" in message and cause in message


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ('dependecies = ["base"]', 'did you mean "dependencies"?'),
        ('dependencies = ["boat"]', 'a missing dependency: unknown mod "boat"; did you mean "boats"?'),
        ('dependencies = ["base >= 9.1"]', "needs base 9.1 or newer"),
        ('dependencies = ["x"]', "a cycle: x needs x"),
        ('overrides = ["types.base.van"]', "changes nothing"),
        ('script = "../s.py"', "inside this folder"),
        ('script = "lost.py"', "cannot read it"),
        ("[classes.yak]\nways = 'path'", "classes.yak.motion: required"),
        ("[classes.player]\nways = 'path'\nmotion = 'walk'", "this word is taken"),
        ("[roles.cab]\nclass = 'cars'", 'did you mean "car"?'),
        ("[policy]\ncar.max = -1", "policy.car.max: expected a whole number"),
        ("[templates.yak]", 'unknown class "yak"'),
        ("name = ", "not valid TOML"),
    ],
)
def test_a_wrong_manifest_is_refused_with_file_and_cause(tmp_path, manifest, cause):
    message = refusal(write_mod(tmp_path, "x", manifest))
    assert "mod.toml: " in message and cause in message


def test_mods_load_after_their_dependencies_which_may_lie_beside_them(tmp_path):
    first = write_mod(tmp_path, "first", 'dependencies = ["second >= 1.0.0", "boats"]')
    second = write_mod(tmp_path, "second")
    assert order(first, second) == order(first) == ["base", "second", "boats", "first"]
    write_mod(tmp_path, "second", 'dependencies = ["first"]')
    assert "a cycle: first needs second needs first" in refusal(first)


def test_an_override_is_explicit_and_recorded(tmp_path):
    manifest = 'overrides = ["types.base.van", "classes.car"]\n[classes.car]\nring.max = 9'
    van = pack("base", van={"components": {"ambientRole": {"weight": 7}}})
    content = load_content([write_mod(tmp_path, "x", manifest, van)])
    changed = next(each for each in content.catalog.types if each.name == "base.van")
    ring = content.policy.rings["car"]
    assert (changed.weight, changed.length, ring.max, ring.far) == (7, 5.2, 9, 350)
    assert {change.subject: change.edits for change in content.changes if change.mod == "x"} == {
        "classes.car": (("ring.max", 200, 9),),
        "types.base.van": (("components.ambientRole.weight", 1, 7),),
    }


def test_an_override_needs_the_dependency(tmp_path):
    mod = write_mod(tmp_path, "x", 'overrides = ["classes.boat"]\n[classes.boat]\nring.max = 9')
    assert 'list "boats" in `dependencies`' in refusal("boats", mod)


def test_assets_are_named_by_their_content(tmp_path):
    entry = role()
    entry["components"]["renderable"] = {"kind": "GLTF ", "ref": "models\\Cab.GLB"}
    mod = write_mod(tmp_path, "x", "[templates.car]\naudioSource.sound = 'hum.wav'", pack("x", cab=entry))
    (mod / "models").mkdir()
    (mod / "models/Cab.GLB").write_bytes(b"model")
    (mod / "hum.wav").write_bytes(b"sound")
    content = load_content([mod])
    cab = content.catalog.types[-1].components
    assert cab["renderable"]["ref"] == hashlib.sha256(b"model").hexdigest() + ".glb"
    assert content.assets == {cab["renderable"]["ref"]: b"model", cab["audioSource"]["sound"]: b"sound"}


def test_a_link_cannot_lead_out_of_a_mod(tmp_path):
    mod = write_mod(tmp_path, "x", "[templates.car]\naudioSource.sound = 'hum.wav'")
    (tmp_path / "secret").write_bytes(b"secret")
    (mod / "hum.wav").symlink_to(tmp_path / "secret")
    assert "outside the folder" in problems_of(load_content, [mod])["templates.car.audioSource.sound"]


def test_an_installed_mod_is_found_by_its_entry_point(tmp_path, monkeypatch):
    write_mod(tmp_path, "cabs", types=pack("cabs", cab=role()))
    info = tmp_path / "cabs-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: cabs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[lanelife.mods]\ncabs = cabs\n")
    assert "cabs.cab" not in types_of() and "unknown mod" in refusal("cabs")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    assert "cabs.cab" in types_of("cabs")


@QUICK
@given(data=damaged(FAMILY))
def test_a_damaged_pack_is_refused_or_sound(tmp_path_factory, data):
    types = {}
    with suppress(DocumentError):
        types = types_of(write_json(tmp_path_factory.getbasetemp() / "damaged.json", data))
    assert all(0 < each.length <= 500 and each.weight >= 0 and each.colors for each in types.values())
