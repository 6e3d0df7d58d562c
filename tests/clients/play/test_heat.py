import numpy as np
import pytest

from lanelife.clients.meshes.primitives import rgb
from lanelife.clients.meshes.scenery.chunk_geometry import ChunkGeometry
from lanelife.clients.play.heat import CRITICAL, SCALE, Heat
from support.chunks import chunk, strip

# Viénot, Brettel and Mollon (1999): how linear RGB looks with no green cones, and with no red cones.
VISIONS = {
    "usual": np.identity(3),
    "deuteranopia": np.array([[0.293, 0.707, 0], [0.293, 0.707, 0], [-0.022, 0.022, 1]]),
    "protanopia": np.array([[0.112, 0.888, 0], [0.112, 0.888, 0], [0.004, -0.004, 1]]),
}


@pytest.mark.parametrize("vision", VISIONS)
def test_the_scale_brightens_at_every_step(vision):
    brightness = (rgb(SCALE) / 255) ** 2.2 @ VISIONS[vision].T @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(brightness) > 0).all()


def test_a_queue_heats_its_lane_and_the_junction_in_the_next_chunk():
    lanes = [
        strip([(150, 0, 9), (256, 0, 9)]),
        strip([(0, 0, 50), (100, 0, 50)]),
        strip([(0, 0, 90), (100, 0, 90)]),
    ]
    turns = [
        strip([(0, 0, 9), (9, 0, 9)], key=8, junction=5),
        strip([(5, 0, 0), (5, 0, 20)], key=9, junction=5),
    ]
    heat = Heat([ChunkGeometry(chunk(lanes)), ChunkGeometry(chunk(turns, key=(1, 0)))])
    heat.measure(
        {"key": [3, 1, 2, 2**64 - 1], "cars": [1, 9, 9, 4], "speed": [0, 0.2, 13, 0], "queue": [1, 9, 0, 4]}
    )
    jammed, flowing, lone_car, *junction = heat.heat
    assert flowing == 0 < lone_car < CRITICAL < jammed
    assert junction == [jammed, jammed]
    assert heat.halos()[1] == pytest.approx([260.75, 0, 9.5])
    assert heat.strips["key"][heat.members(8, 5)].tolist() == [1, 8, 9]
