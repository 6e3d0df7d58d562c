"""Turns maps into the JSON text of the subprotocol `lanelife.v1.json`, and back.

A client's `session` and `secret` are hexadecimal, the server's bytes are base64, and a key of a lane or a
junction is a string, as is any other integer that a double cannot hold.
"""

import base64
from typing import Any

import msgpack
import orjson

from lanelife.clients.protocol.records import Kind, ProtocolError

SUBPROTOCOL, JSON_SUBPROTOCOL = "lanelife.v1", "lanelife.v1.json"
_PREFIX = bytes([Kind.PACKED_MAP])
_EXACT = 1 << 53


def to_json(message: bytes) -> str:
    """The text of one of the server's maps."""
    fields = msgpack.unpackb(message[1:], strict_map_key=False)
    if isinstance(result := fields.get("result"), dict):
        _spell_keys(result)
    try:
        return orjson.dumps(fields, _base64, orjson.OPT_STRICT_INTEGER).decode()
    except TypeError:  # a large integer, or a map whose keys are not text
        return orjson.dumps(_spelt(fields), _base64).decode()


def from_json(text: bytes) -> bytes:
    """The message that a client's text stands for."""
    try:
        fields = orjson.loads(text)
    except ValueError:
        raise ProtocolError("the message is not valid JSON") from None
    for name in ("session", "secret"):
        if isinstance(fields, dict) and fields.get(name) is not None:
            try:
                fields[name] = bytes.fromhex(fields[name])
            except (TypeError, ValueError):
                raise ProtocolError(f"expected hexadecimal digits @ {name}") from None
    try:
        return _PREFIX + msgpack.packb(fields)
    except ValueError:
        raise ProtocolError("the message is nested too deeply") from None


def _spell_keys(result: dict[str, Any]) -> None:
    """Makes strings of the keys in the queries' results. A few are small, so size cannot tell."""
    if "queue" in result and isinstance(result.get("key"), list):
        result["key"] = list(map(str, result["key"]))
    if result.get("kind") in ("agent", "lane", "junction"):
        result |= {name: str(result[name]) for name in ("lane", "junction") if type(result.get(name)) is int}


def _spelt(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            _base64(key) if isinstance(key, bytes) else str(key): _spelt(each) for key, each in value.items()
        }
    if isinstance(value, list):
        return list(map(_spelt, value))
    return str(value) if isinstance(value, int) and abs(value) >= _EXACT else value


def _base64(value: bytes) -> str:
    return base64.b64encode(value).decode()
