"""A client's socket."""

import zmq

from lanelife.clients.protocol.invites import Invite, InviteError

MAX_SERVER_MESSAGE = 64 << 20
CLOSING_MS = 200  # time for a goodbye to leave


def open_dealer(invite: Invite, context: zmq.SyncContext | None = None) -> "zmq.Socket[bytes]":
    socket = (context or zmq.Context.instance()).socket(zmq.DEALER)
    socket.linger, socket.maxmsgsize, socket.ipv6 = 0, MAX_SERVER_MESSAGE, ":" in invite.host
    if invite.key is not None:
        socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
        socket.curve_serverkey = invite.key
    try:
        socket.connect(f"tcp://{invite.address}")
    except zmq.ZMQError as error:
        socket.close()
        raise InviteError(f"cannot connect to {invite.address}: {zmq.strerror(error.errno or 0)}") from None
    return socket
