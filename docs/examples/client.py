"""A whole client on pyzmq, msgpack and struct: it joins, takes a body, and prints the agents near it.

Run it with a server's invite:  python client.py lanelife://127.0.0.1:7680 [SNAPSHOTS]
"""

import struct

import msgpack
import zmq

HEADER = struct.Struct("<BBHHHHHIq")
LEAVE, ENTER = struct.Struct("<H"), struct.Struct("<HHIqqi")
TRACK, LOOK = struct.Struct("<HHiiihhhhbB"), struct.Struct("<HB")
REPORT = struct.Struct("<BBxxI9d")
MAP, SNAPSHOT, REPORT_KIND, HAS_CAMERA = 0, 1, 2, 1
TURN, E = 6.283185307179586, 2.718281828459045


def connect(invite: str) -> tuple[zmq.Socket, str | None]:
    address, _, query = invite.removeprefix("lanelife://").partition("?")
    fields = dict(pair.split("=") for pair in query.split("&") if pair)
    socket = zmq.Context.instance().socket(zmq.DEALER)
    socket.linger, socket.rcvtimeo = 200, 10_000
    if "key" in fields:
        socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
        socket.curve_serverkey = bytes.fromhex(fields["key"])
    socket.connect(f"tcp://{address}")
    return socket, fields.get("token")


def send(socket: zmq.Socket, kind: str, **fields: object) -> None:
    socket.send(bytes([MAP]) + msgpack.packb({"type": kind, **fields}))


def apply_snapshot(data: bytes, agents: dict[int, dict]) -> tuple[int, int]:
    _, reset, _, *counts, sequence, tick = HEADER.unpack_from(data)
    sections, at = [], HEADER.size
    for record, count in zip((LEAVE, ENTER, TRACK, LOOK), counts, strict=True):
        sections.append(record.iter_unpack(data[at : (at := at + record.size * count)]))
    leaves, enters, tracks, looks = sections
    if reset:
        agents.clear()
    for (handle,) in leaves:
        del agents[handle]
    for handle, kind, color, agent_id, _, owner in enters:
        agents[handle] = {"id": agent_id, "type": kind, "color": color, "owner": owner}
    for handle, low_tick, *track, look in tracks:
        agents[handle] |= {"tick": tick - (tick - low_tick) % 65536, "track": track, "look": look}
    for handle, look in looks:
        agents[handle]["look"] = look
    return sequence, tick


def position(track: list[int], seconds: float) -> tuple[float, float, float]:
    x, y, z, heading, pitch, speed, curvature, accel = track
    v, a = speed / 100, accel / 16
    t = min(seconds, -v / a) if v * a < 0 else seconds
    distance = (v + a * t / 2) * t
    half_turn = curvature / 32768 * distance / 2
    chord = distance * (1 - half_turn**2 / 6 + half_turn**4 / 120)
    direction = E ** (1j * (heading * TURN / 65536 + half_turn))  # cos + i sin
    rise = distance * pitch * TURN / 65536
    return x / 100 + chord * direction.imag, y / 100 + rise, z / 100 + chord * direction.real


def play(invite: str, snapshots: int) -> dict:
    socket, token = connect(invite)
    session = zmq.curve_keypair()[1]  # any long random bytes
    send(socket, "hello", version=1, session=session, token=token, name="Example")
    agents, latest, sequence, tick = {}, {}, 0, 0
    while sequence < snapshots or "reply" not in latest:
        data = socket.recv()
        if data[0] == SNAPSHOT:
            sequence, tick = apply_snapshot(data, agents)
            camera, body = (*latest["welcome"]["start"], 0.0), (0.0,) * 5
            socket.send(REPORT.pack(REPORT_KIND, HAS_CAMERA, sequence, *camera, *body))
            continue
        message = msgpack.unpackb(data[1:])
        latest[message["type"]] = message
        if message["type"] == "refused":
            raise SystemExit(message["reason"])
        if message["type"] == "catalog":
            car = next(each["name"] for each in message["types"] if each["role"] == "car")
            send(socket, "command", session=session, id=1, name="observer.body", payload={"type": car})
    send(socket, "goodbye", session=session)
    socket.close()
    types, rate = latest["catalog"]["types"], latest["welcome"]["tick_rate"]
    return {
        each["id"]: (types[each["type"]]["name"], *position(each["track"], (tick - each["tick"]) / rate))
        for each in agents.values()
    }


if __name__ == "__main__":
    import sys

    for number, (name, x, y, z) in play(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 20).items():
        print(f"{number} {name} {x:.2f} {y:.2f} {z:.2f}")
