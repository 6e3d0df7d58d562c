"""Makes the protocol's test vectors: messages, and what the Python client makes of them.

To write them anew, run `python -m support.vectors` in tests/.
"""

import base64
import json
import random
from pathlib import Path

import msgpack
import numpy as np

from lanelife.clients.library import Invite, Replica
from lanelife.clients.library.identity import secret_for
from lanelife.clients.protocol import chunks, codec, records
from lanelife.clients.protocol.bodies import top_speed
from lanelife.clients.protocol.json_frames import to_json

FILE = Path(__file__).parents[2] / "clients/protocol/vectors.json"
FORMAT, TOLERANCE, DIGITS = "lanelife/vectors@1", 0.001, 4
COLUMNS = (
    *("id", "type", "agent_class", "color", "consist", "owner", "x", "y", "z", "heading", "pitch", "speed"),
    *("curvature", "odometer", "alpha", "state", "show", "beacon", "footing", "line"),
)
TABLES = ("strips", "marks", "shapes", "runways", "stations", "looks", "streets")
WELCOME = {
    **{"version": 1, "world": "w", "name": "Vectors", "role": "player", "player": 7, "resumed": False},
    **{"tick": 0, "tick_rate": 30, "snapshot_rate": 20.0, "start": [0.0, 0.0, 0.0], "heading": 0.0},
    **{"bounds": [-9.0, -9.0, 9.0, 9.0], "attribution": None, "message_bytes": 16384, "body_speed": 60.0},
}
CLASSES = [
    {"name": "car", "motion": "drive", "near": 50.0, "far": 400.0, "keep": 500.0},
    {"name": "pedestrian", "motion": "walk", "near": 20.0, "far": 90.0, "keep": 99.0},
]
_SIZE = {"length": 4.0, "width": 2.0, "height": 1.5}
TYPES = [
    {"name": "sedan", "agent_class": 0, "role": "car", **_SIZE, "components": {}},
    {"name": "bus", "agent_class": 0, "role": "bus", **_SIZE, "components": {"ambientRole": {"max": 14}}},
    {"name": "walker", "agent_class": 1, "role": "walker", **_SIZE, "components": {}},
]


def packed(dtype, rows):
    """Each row is a map of some of the fields."""
    table = np.zeros(len(rows), dtype)
    for index, row in enumerate(rows):
        for name, value in row.items():
            table[name][index] = value
    return table


def snapshot(tick, sequence, *, reset=False, pace=256, leaves=(), enters=(), tracks=(), looks=(), extras=()):
    tracks = [{"tick": tick % records.TICK_WRAP} | track for track in tracks]
    sections = [{"handle": handle} for handle in leaves], enters, tracks, looks
    data = records.HEADER_STRUCT.pack(1, reset, pace, *map(len, sections), sequence, tick)
    data += b"".join(packed(*each).tobytes() for each in zip(records.SECTIONS, sections, strict=True))
    if extras:
        data += len(extras).to_bytes(4, "little") + np.array(list(extras), records.EXTRA).tobytes()
    return data


def _plain(value):
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return round(value, DIGITS) + 0.0 if isinstance(value, float) else value


def _rows(agents):
    return sorted(agents[list(COLUMNS)].tolist())


def _chunk(chunk):
    found = {
        name: getattr(chunk, name).ravel().tolist() for name in ("points", "outlines", "doors", "ground")
    }
    found |= {
        name: getattr(chunk, name)
        for name in ("ground_columns", "ground_corner", "ground_spacing", "street_names")
    }
    for name in TABLES:
        table = getattr(chunk, name)
        found[name] = [
            {key: str(row[key]) if table.dtype[key] == "u8" else row[key].item() for key in table.dtype.names}
            for row in table
        ]
    return found


def _signals(replica, now):
    found = []
    for chunk in replica.chunks.values():
        marks, (x, z) = chunk.marks[chunk.marks["kind"] == chunks.MarkKind.LIGHT], chunk.corner
        places = zip(*(each.tolist() for each in (marks["x"] + x, marks["y"], marks["z"] + z)), strict=True)
        lights = chunks.lights(marks, replica.tick_at(now)).tolist()
        found += [[*place, light] for place, light in zip(places, lights, strict=True)]
    return sorted(found)


READINGS = {
    "tick": lambda replica, now: replica.tick_at(now),
    "sequence": lambda replica, now: replica.sequence,
    "pace": lambda replica, now: replica.pace,
    "agents": lambda replica, now: _rows(replica.agents(now)),
    "exact": lambda replica, now: _rows(replica.agents_at(replica.tick)),
    "players": lambda replica, now: replica.players,
    "game": lambda replica, now: {
        "shown": list(replica.game.shown.items()),
        "chat": list(replica.game.chat),
        **{name: getattr(replica.game, name) for name in ("marked", "keys", "sight", "teleports")},
    },
    "sky": lambda replica, now: [replica.hour(now), replica.sky.rain, replica.sky.fog],
    "chunks": lambda replica, now: {"{}_{}".format(*key): _chunk(it) for key, it in replica.chunks.items()},
    "signals": _signals,
    "top_speeds": lambda replica, now: [
        top_speed(replica.welcome, replica.catalog, index) for index in range(len(replica.catalog.types))
    ],
}


class Case:
    """Feeds a replica that has been welcomed, and notes each step."""

    def __init__(self):
        self.replica, self.steps, self.now, self._sequence = Replica(), [], 100.0, 0
        self.welcome()

    def welcome(self, **changes):
        self._sequence = 0
        self.map("welcome", **WELCOME | changes)
        self.map("catalog", classes=CLASSES, types=TYPES)

    def wait(self, seconds):
        self.now = round(self.now + seconds, DIGITS)

    def feed(self, data):
        step = {"now": self.now, "binary": base64.b64encode(data).decode()}
        try:
            self.replica.feed(data, self.now)
        except records.ProtocolError:
            step["malformed"] = True
        self.steps.append(step | ({"text": to_json(data)} if data[:1] == b"\0" else {}))

    def map(self, kind, /, **fields):
        self.feed(b"\0" + msgpack.packb({"type": kind, **fields}))

    def event(self, name, /, **data):
        self.map("event", name=name, tick=self.replica.tick, data=data)

    def snapshot(self, tick, **parts):
        self._sequence += 1
        self.feed(snapshot(tick, self._sequence, reset=self._sequence == 1, **parts))

    def check(self, *names, after=(0,)):
        """Reads the replica after each of these waits."""
        for seconds in after:
            self.wait(seconds)
            read = {name: READINGS[name](self.replica, self.now) for name in names or ("tick", "agents")}
            self.steps.append({"now": self.now, "expect": _plain(read)})


def _arrivals(*agents, first=0):
    """The enters and tracks of agents, each a map of the fields of both. Its id is its handle plus 1."""
    rows = [{"handle": at, "id": at + 1} | agent for at, agent in enumerate(agents, first)]
    return {
        section: [{name: row[name] for name in row if name in dtype.names} for row in rows]
        for section, dtype in (("enters", records.ENTER), ("tracks", records.TRACK))
    }


def extrapolation(case):
    """Straight on, round bends, uphill, backwards, to a stop, and fallen."""
    agents = _arrivals(
        {"x": 1000, "z": -2000, "speed": 1400},
        {"heading": 16384, "speed": 900, "accel": 24, "curvature": 2200},
        {"heading": -30000, "speed": 600, "curvature": -5000, "y": 600, "pitch": -700},
        {"heading": 5000, "speed": 200, "accel": -96, "pitch": 900},
        {"heading": -9000, "speed": -150, "accel": 64},
        {"speed": 0, "accel": 32},
        {"type": 2, "pitch": -16384},
        {"speed": 1000, "tick": 2940},
    )
    case.snapshot(3000, **agents)
    case.check("tick", "agents", "exact")
    case.check(after=(0.1, 0.2, 0.3, 2))


def limits(case):
    """The extremes of each field, and a track from before its tick's low bits wrapped."""
    least = {"x": -(2**31), "y": -(2**31), "heading": -32768, "pitch": -32768, "speed": -32768, "accel": -128}
    most = {"z": 2**31 - 1, "heading": 32767, "speed": 32767, "accel": 127, "look": 255, "color": 0xFFFFFF}
    agents = _arrivals(
        least | {"id": 2**53 - 1, "consist": 2**40 + 5},
        most | {"handle": 65535, "owner": 2**31 - 1, "type": 2},
        {"tick": 65530, "speed": 100, "curvature": 32767},
        {"tick": 65530, "speed": 100, "curvature": -32768},
    )
    case.snapshot(5 * 2**32 + 3, **agents)
    case.check("tick", "agents", "exact", after=(0, 0.02))


def corrections(case):
    """A small one is blended in, more slowly for a body and by the short way round. A large one is not."""
    moving = {"speed": 1000, "heading": 32000}
    case.snapshot(0, **_arrivals(moving, moving | {"owner": 7, "look": 16}, moving))
    case.wait(0.1)
    moved = {"x": 40, "y": 10, "z": -120, "speed": 800, "heading": -32000}
    case.snapshot(3, tracks=[moved | {"handle": 0}, moved | {"handle": 1}, {"handle": 2, "x": 900}])
    case.check("agents", "exact")
    case.check(after=(0.05, 0.05))
    case.snapshot(6, tracks=[moved | {"handle": 0, "x": 20}, moved | {"handle": 1, "x": 90}])
    case.check(after=(0, 0.15, 0.2, 0.2))


def fading(case):
    """Arrivals and removals fade.

    A handle is used again, and an agent that comes straight back carries on.
    """
    case.snapshot(0, **_arrivals(*[{"speed": 500, "x": 300 * each} for each in range(3)]))
    case.check(after=(0.2,))
    case.snapshot(6, leaves=[0], **_arrivals({"id": 10, "type": 2}))
    case.check("agents", "exact", after=(0, 0.3))
    case.snapshot(15, leaves=[1], **_arrivals({"id": 2, "x": 310, "z": 250, "owner": 7}, first=5))
    case.check(after=(0, 0.2, 0.15))
    case.welcome(resumed=True)
    case.snapshot(26, **_arrivals({"id": 3, "x": 600, "z": 440, "speed": 500}))
    case.check("sequence", "agents", "exact", after=(0, 0.3))
    case.map("catalog", classes=CLASSES, types=TYPES[:2])
    case.check(after=(0.1, 0.3))


def looks_and_extras(case):
    """Looks change alone. Extras come with an enter, and are 0 at the next."""
    kinds = [kind for kind in records.Extra if kind != records.Extra.LINE]
    agents = _arrivals(*({"look": look} for look in (1, 2 | 32, 4 | 8 | 64, 16 | 96 | 128)))
    extras = [(handle, kind, handle) for handle in range(4) for kind in (*kinds, 999)]
    for handle, part in (1, "N55"), (1, "x"), (2, "紅3"), (2, "3"), (3, "102T"):
        extras.append((handle, records.Extra.LINE, int.from_bytes(part.encode(), "little")))
    case.snapshot(0, **agents, extras=extras)
    case.check()
    case.snapshot(1, looks=[{"handle": 0, "look": 8}], leaves=[1], **_arrivals({}, first=1))
    case.check(after=(0.1,))


def clock(case):
    """Uneven arrivals, a stall, a jump, a pause and another speed."""
    gaps = [(0.05, 2), (0.09, 1), (0.01, 2), (0.05, 1), (1.0, 2), (0.02, 40), (0.05, 1), (0.05, -500)]
    paced = [(0.05, 2, 0), (0.5, 0, 0), (0.05, 1, 1024), (0.07, 6, 1024), (0.05, 6, 64)]
    case.snapshot(tick := 1000)
    for seconds, ticks, pace in [(*gap, 256) for gap in gaps] + paced:
        case.check("tick", after=(seconds,))
        case.snapshot(tick := tick + ticks, pace=pace)
        case.check("tick", "pace", "sequence")


def traffic(case):
    """Three seconds of agents that come, go and are corrected at random."""
    dice, ids = random.Random(1), iter(range(1, 999))
    live = {}

    def draw(low, high):
        return low + int(dice.random() * (high - low))

    def track(handle):
        ranges = {"x": 400, "y": 50, "z": 400, "heading": 32768, "pitch": 900, "speed": 1500, "accel": 90}
        fields = {name: draw(-most, most) for name, most in (ranges | {"curvature": 3000}).items()}
        return {"handle": handle, "look": draw(0, 256), **fields}

    for number in range(60):
        leaves = [handle for handle in live if dice.random() < 0.03]
        left = {handle: live.pop(handle) for handle in leaves}
        new = [handle for handle in range(8) if handle not in live and dice.random() < 0.3]
        live |= {each: left[each] if each in left and dice.random() < 0.5 else next(ids) for each in new}
        enters = [{"handle": it, "id": live[it], "type": draw(0, 3), "owner": draw(0, 2)} for it in new]
        tracks = [track(handle) for handle in live if handle in new or dice.random() < 0.15]
        case.snapshot(65500 + number * 3 // 2, leaves=leaves, enters=enters, tracks=tracks)
        if number % 4 == 3:
            case.check(after=(0.013,))
        case.wait(draw(25, 70) / 1000)


def the_map(case):
    """Chunks are sent, replaced and dropped. Unknown kinds are left out, and lights follow the tick."""
    strip = {"key": 2**64 - 1, "junction": 2**53 + 1, "count": 2, "width": 3.5, "speed": 13.9, "bridge": True}
    strips = [strip | {"left_line": 2, "right_line": 3}, {"key": 5, "first": 2, "kind": 3, "left_line": 9}]
    light = {"lane": 2**63, "x": 4, "y": 1, "z": -2, "heading": 1.5, "width": 3, "cycle": 20, "green": 6}
    marks = [light | {"amber": 4}, light | {"x": 9, "offset": -113, "amber": 3}, {"kind": 4}, {"kind": 77}]
    chunk = chunks.Chunk(
        (-2, 3),
        packed(chunks.STRIP, [*strips, {"kind": 200}, {"key": 6, "tunnel": True}]),
        np.arange(9, dtype="<f4").reshape(3, 3) / 4,
        packed(chunks.MARK, marks),
        packed(
            chunks.SHAPE, [{"count": 3, "base": 2, "height": 12.5}, {"kind": 4, "first": 1}, {"kind": 99}]
        ),
        np.array([[0, 0], [300, 0], [0, -20]], "<f4"),
        packed(chunks.RUNWAY, [{"x": 1, "y": 2, "z": 3, "heading": -1, "length": 1800}]),
        packed(chunks.STATION, [{"x": 7, "z": 8, "kind": 2}, {"kind": 50}]),
        np.arange(6, dtype="<f4"),
        3,
        (-1.5, 2.5),
        128.0,
        packed(chunks.LOOK, [{"color": 0xA8493C, "roof_color": -1, "roof_height": 2.5, "roof": 6}]),
        packed(chunks.STREET, [{"x": 5, "z": 6, "heading": 0.5, "name": 1, "rank": 2}]),
        ("Quay", "Åsas <b>gata"),
        np.array([[150, 0], [0, -7.5]], "<f4"),
    )
    case.snapshot(100)
    for each in chunk, chunks.Chunk((0, 0)):
        case.feed(codec.encode(each))
    case.check("chunks")
    case.check("signals", after=(0.01, 0.12, 0.12, 0.12, 0.12))
    case.feed(codec.encode(chunks.Chunk((0, 0), marks=packed(chunks.MARK, [light]))))
    case.map("drop_chunks", keys=[[-2, 3], [8, 8]])
    case.check("chunks", "signals")
    case.welcome()
    case.check("chunks", "signals")


def a_game(case):
    """The roster, and all that a game shows. A welcome forgets it, but for the chat."""
    case.map("roster", joined=[[7, "Ada"], [8, 'Åsa "\\ 🚕'], [9, "Gone"]], left=[9, 44])
    case.event("show", key="score", text="<b>0</b>\n\t\x01")
    case.event("show", key="fare", at=[1.5, -2e-7], color="#ffcc00")
    case.event("show", key="Route", route=[[0, 0, 0], [1e21, 1, 2]], agent=10**13 + 1)
    case.event("show", key="score", text="1")
    case.event("marked", agents=[[10**13 + 1, 1.0, 2.0, 3.0]])
    case.event("keys", keys=[{"key": "J", "label": "Take a fare", "command": "taxi.take", "role": "player"}])
    case.event("rules", sight=80.0, teleports=False)
    case.event("chat", player=8, name="Åsa", text="<b>hej</b>\n\t\x01")
    case.check("players", "game", "top_speeds")
    case.event("hide", key="fare")
    case.event("marked", agents=[])
    case.event("rules", sight=None, teleports=False)
    case.event("sky", start_hour=23.5, day_seconds=60.0, rain=0.25, fog=1.0)
    case.check("game", "sky")
    case.welcome(body_speed=20.0)
    case.check("players", "game", "top_speeds", "sky")


def a_later_server(case):
    """What a client does not know is ignored, and a snapshot that is cut short changes nothing."""
    case.welcome(weather="rain")
    case.map("forecast", rain=True)
    case.event("mod.unknown", nested={"list": [None, True]})
    case.feed(b"\x09 a new kind of message")
    case.feed(snapshot(0, 1, reset=True, **_arrivals({"speed": 100}), extras=[(0, 999, 1)]) + b"more")
    whole = snapshot(9, 2, leaves=[0], **_arrivals({}, first=1), extras=[(1, 1, 1)])
    for size in (10, 40, len(whole) - 1):
        case.feed(whole[:size])
    case.check("tick", "sequence", "agents", after=(0.1,))


SCRIPTS = (
    *(extrapolation, limits, corrections, fading, looks_and_extras, clock, traffic),
    *(the_map, a_game, a_later_server),
)


def _secrets():
    secret = "correct hørse battery"
    links = [
        ("https://play.example.org/#token=abc", "play.example.org", 443),
        ("https://Play.Example.org:8443/town/", "play.example.org", 8443),
        ("http://127.0.0.1:7682/", "127.0.0.1", 7682),
        ("http://[::1]:7682/", "::1", 7682),
    ]
    return [
        {"link": link, "secret": secret, "sent": secret_for(secret, Invite(host, port)).hex()}
        for link, host, port in links
    ]


def make():
    cases = []
    for script in SCRIPTS:
        script(case := Case())
        cases.append(
            {"name": script.__name__, "about": " ".join(script.__doc__.split()), "steps": case.steps}
        )
    head = {"format": FORMAT, "tolerance": TOLERANCE, "columns": list(COLUMNS)}
    return head | {"secrets": _secrets(), "cases": cases}


def published():
    return json.loads(FILE.read_bytes())


def differences(expected, found, path="vectors"):
    """Where two plain values differ, with numbers compared within the tolerance."""
    if isinstance(expected, dict) and isinstance(found, dict) and expected.keys() == found.keys():
        return [it for key in expected for it in differences(expected[key], found[key], f"{path}.{key}")]
    if (
        path.endswith(".text")
        and expected != found
        and all(str(each)[:1] == "{" for each in (expected, found))
    ):
        # Versions of orjson spell an exponent differently.
        return differences(json.loads(expected), json.loads(found), f"{path} as JSON")
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return [
            it for at in range(len(found)) for it in differences(expected[at], found[at], f"{path}[{at}]")
        ]
    if {type(expected), type(found)} <= {int, float}:
        return [] if abs(expected - found) <= TOLERANCE else [f"{path}: {found} is not {expected}"]
    return (
        [] if type(expected) is type(found) and expected == found else [f"{path}: {found} is not {expected}"]
    )


if __name__ == "__main__":
    text = json.dumps(make(), separators=(",", ":"))
    for start in ('{"link":', '{"name":', '{"now":'):
        text = text.replace(start, f"\n{start}")
    FILE.write_bytes(f"{text}\n".encode())
