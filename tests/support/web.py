"""Plain clients of a server's web address, on libraries that are not the server's."""

import http.client
import json
import secrets
import socket
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import msgpack
from websockets.sync.client import connect

from support.serving import PATIENCE


def get(web, path, token=None, method="GET", tls=None, **headers):
    """A response, with its body as `data`. In a header's name, `_` stands for `-`."""
    url = urlsplit(web)
    kind, options = (
        (http.client.HTTPSConnection, {"context": tls}) if tls else (http.client.HTTPConnection, {})
    )
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(kind(url.hostname, url.port, timeout=PATIENCE, **options)) as connection:
        connection.request(
            method, path, None, headers | ({"authorization": f"Bearer {token}"} if token else {})
        )
        response = connection.getresponse()
        response.data = response.read()
    return response


def dial(web):
    return socket.create_connection((urlsplit(web).hostname, urlsplit(web).port), PATIENCE)


class Socket:
    """Sends and reads maps, in whichever subprotocol was agreed."""

    def __init__(self, websocket):
        self.websocket, self._session, self._count = websocket, secrets.token_bytes(16), 0
        self.is_json = websocket.subprotocol == "lanelife.v1.json"
        self.session = self._session.hex() if self.is_json else self._session

    def send(self, kind, **fields):
        fields = {"type": kind, **fields}
        self.websocket.send(json.dumps(fields) if self.is_json else b"\0" + msgpack.packb(fields))

    def read(self):
        """A map, or the bytes of a snapshot."""
        data = self.websocket.recv(PATIENCE)
        if isinstance(data, str):
            return json.loads(data)
        assert not (self.is_json and data[0] == 0)
        return msgpack.unpackb(data[1:]) if data[0] == 0 else data

    def expect(self, *kinds):
        while not (isinstance(message := self.read(), dict) and message["type"] in kinds):
            pass
        return message

    def hello(self, **fields):
        self.send("hello", **{"version": 1, "session": self.session} | fields)
        return self.expect("welcome", "refused")

    def request(self, kind, name, /, **payload):
        self._count += 1
        self.send(kind, session=self.session, id=self._count, name=name, payload=payload)
        return self.expect("reply")


@contextmanager
def opened(web, subprotocol="lanelife.v1", **options):
    url = f"ws{web.removeprefix('http')}ws"
    with connect(
        url,
        subprotocols=subprotocol and [subprotocol],
        proxy=None,
        open_timeout=PATIENCE,
        ping_interval=None,
        max_queue=None,
        **options,
    ) as websocket:
        yield Socket(websocket)
