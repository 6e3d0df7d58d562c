from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanelife.kernel.errors import InputError
from lanelife.server.hosting.config import bundled_town, read_config
from lanelife.server.hosting.endpoints import Address, read_address
from lanelife.server.validation import validate


def config_of(tmp_path, text):
    (tmp_path / "server.toml").write_bytes(text.encode())
    return read_config(tmp_path / "server.toml")


@pytest.mark.parametrize("name", ["local.toml", "public.toml"])
def test_the_examples_are_valid(name):
    assert validate(bundled_town().with_name(name)).summary.startswith("a server config")


@pytest.mark.parametrize(
    ("text", "address"),
    [
        (" TCP://LocalHost:99 ", Address("127.0.0.1", 99)),
        ("tcp://*:7000", Address("0.0.0.0", 7000)),
        ("[::1]:5", Address("::1", 5)),
        ("127.0.0.1:*", Address("127.0.0.1", 0)),
        (7000, Address("127.0.0.1", 7000)),
        ("example.org", Address("example.org")),
    ],
)
def test_addresses(text, address):
    assert read_address(text) == address


@settings(derandomize=True, database=None)
@given(st.text("[]:*/.@%1a9t²é ", max_size=12) | st.text() | st.integers() | st.floats())
def test_any_address_is_read_or_refused(text):
    try:
        address = read_address(text)
    except InputError:
        return
    assert address.host and 0 <= (address.port or 0) < 65536


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("", False),
        ('bind = "[::1]:1"', False),
        ('bind = "*:1"', True),
        ('bind = "10.0.0.1"', True),
        ('advertise = "a.b"', True),
    ],
)
def test_all_but_loopback_is_encrypted_and_closed_to_guests(tmp_path, text, public):
    config = config_of(tmp_path, f"encrypt = false\n{text}")
    assert (config.is_encrypted, config.guest_role) == (public, "none" if public else "player")


def test_paths_are_relative_to_the_file_however_it_was_saved(tmp_path):
    config = config_of(tmp_path, '\ufeffworld = "a.json"\r\nguests = " Spectator"\r\nmods = ["boats"]\r\n')
    assert (Path(config.world), config.guests, config.mods) == (tmp_path / "a.json", "spectator", ("boats",))


def test_every_mistake_is_named(tmp_path):
    with pytest.raises(InputError) as error:
        config_of(tmp_path, 'bind = "x:y"\nguests = "admin"\n[limits]\nclient = 5\nbodySpeed = -1')
    for place in "bind", "guests", "limits.client", '"clients"', "limits.bodySpeed":
        assert place in str(error.value)
