"""Interprets the tags and the members' roles of a route relation."""

from typing import Literal, NamedTuple

from lanelife.server.baking.tags.values import TagReader, Tags

Kind = Literal["bus", "tram", "train"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("bus", "trolleybus"), "bus"),
    **dict.fromkeys(("tram", "light_rail", "subway", "monorail"), "tram"),
    "train": "train",
}
_DIRECTIONS = {"": 0, "route": 0, "forward": 1, "backward": -1}


class Service(NamedTuple):
    """What a route's tags say of it."""

    kind: Kind
    ref: str
    name: str | None
    is_one_way: bool  # else the relation holds the way there and the way back


def read_service(tags: Tags) -> Service | None:
    """None for a route that is no public transport, or that does not run."""
    reader = TagReader(tags)
    kind = _KINDS.get(reader.word("route"))
    if kind is None or reader.flag("disused") or reader.word("state") in ("proposed", "construction"):
        return None
    is_one_way = reader.word("public_transport:version") == "2" or "to" in tags or reader.flag("roundtrip")
    return Service(kind, tags.get("ref", "").partition(";")[0].strip(), tags.get("name"), is_one_way)


def direction_of(role: str) -> int | None:
    """1 for a member way that is driven along its points, -1 against them, and 0 if the role does not say.

    None is for a way that is not driven, such as a platform.
    """
    return _DIRECTIONS.get(role.strip().lower())
