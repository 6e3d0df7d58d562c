"""Getting out of a body, when the world or the server does not go along with it."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from attrs import evolve

from lanelife.clients.library import Client
from lanelife.clients.meshes.scenery.map_index import MapIndex
from lanelife.clients.play.camera import Camera
from lanelife.clients.play.car import Pedals
from lanelife.clients.protocol import messages
from support.display import need_display
from support.scripted_server import CATALOG, PLAYER, scripted_server, snapshot
from support.serving import until


@contextmanager
def driving(catalog):
    """The server, the player's body, what runs a frame, and the notices."""
    need_display()
    from lanelife.clients.viewer.session.player_body import PlayerBody

    scene = SimpleNamespace(map_index=MapIndex(), agent_batches=SimpleNamespace(sizes=np.ones((2, 3))))
    with scripted_server() as server, Client(server.invite) as client:
        server.admit(client, catalog, snapshot({"id": 5, "owner": PLAYER}))
        client.wait()
        body = PlayerBody(client, scene, (notices := []).append)

        def frame():
            client.poll()
            body.update(client.agents(), Pedals(), 0.01, 0.0)

        frame()
        yield server, body, frame, notices


def test_a_driver_keeps_the_car_in_a_world_with_no_walkers():
    with driving(evolve(CATALOG, types=CATALOG.types[:1])) as (server, body, frame, notices):
        body.toggle("walker", None, 0, Camera())
        frame()
        assert (body.agent, notices) == (5, ["This world has no walkers"])
        body.toggle("car", None, 0, Camera())
        assert server.expect(messages.Command, frame).name == "observer.body"  # and no release before it


def test_a_driver_drives_on_if_the_server_refuses_to_take_the_car():
    with driving(CATALOG) as (server, body, frame, notices):
        body.toggle("car", None, 0, Camera())
        asked = server.expect(messages.Command, frame)
        assert body.car is None
        server.send(messages.Reply(asked.id, 0, refusal="too many requests"))
        until(lambda: frame() or notices)
        assert body.agent == 5
