"""Makes and connects a client's ZeroMQ socket."""

import zmq

from lanelife.clients.protocol.invites import Invite, InviteError

MAX_SERVER_MESSAGE = 64 << 20
CLOSING_MS = 200  # time for a goodbye to leave


def new_dealer(invite: Invite, context: zmq.SyncContext | None = None) -> "zmq.Socket[bytes]":
    """A socket with the invite's key, which is not connected yet."""
    socket = (context or zmq.Context.instance()).socket(zmq.DEALER)
    socket.linger, socket.maxmsgsize = 0, MAX_SERVER_MESSAGE
    if invite.key is not None:
        socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
        socket.curve_serverkey = invite.key
    return socket


def connect_dealer(socket: "zmq.Socket[bytes]", invite: Invite) -> None:
    """Starts to connect to an invite whose host is numeric."""
    socket.ipv6 = ":" in invite.host
    try:
        socket.connect(f"tcp://{invite.address}")
    except zmq.ZMQError as error:
        socket.close()
        raise InviteError(f"cannot connect to {invite.address}: {zmq.strerror(error.errno or 0)}") from None
