import numpy as np
import pytest

from lanelife.clients.protocol.records import CLOCK_UNIT, CLOCK_WRAP
from lanelife.kernel.jit import Compiler
from lanelife.server.world_process import report_timing
from lanelife.server.world_process.report_timing import MOST_LEAD, TIMING

RADIUS, SPEED = 40.0, 20.0
compiler = Compiler(__file__, report_timing.__file__)


@compiler.entry
def time_report(timing, clock, now, turned, sped_up):
    report_timing.time_report(timing, clock, now, turned, sped_up)


@compiler.entry
def carry_forward(timing, x, z, heading, speed):
    return report_timing.carry_forward(timing, x, z, heading, speed)


def new_timing():
    return np.zeros(1, TIMING)[0]


def on_circle(time):
    turn = time * SPEED / RADIUS
    return np.array([RADIUS * (1 - np.cos(turn)), RADIUS * np.sin(turn), turn, SPEED])


def follow(delays, start=60.0):
    """Each report's pose as carried forward, and its arrival. The client's clock wraps on the way."""
    timing, last = new_timing(), on_circle(0)
    for index, delay in enumerate(delays):
        pose, clock = on_circle(time := index * 0.05), round((start + index * 0.05) / CLOCK_UNIT) % CLOCK_WRAP
        time_report(timing, clock, time + delay, *(pose - last)[2:])
        last = pose
        yield carry_forward(timing, *pose), time + delay, timing["lead"]


def test_reports_with_jitter_come_out_as_if_each_had_the_least_delay():
    delays = np.random.default_rng(1).uniform(0.1, 0.2, 300)
    misses = [np.linalg.norm((pose - on_circle(now - 0.1))[:2]) for pose, now, _ in follow(delays)]
    assert max(misses[60:]) < 0.2 < np.mean(delays - 0.1) * SPEED


def test_a_stall_leaves_no_lasting_lead_and_a_body_is_never_carried_through_a_stop():
    leads = [lead for _, _, lead in follow([0.1] * 5 + [0.9 - 0.05 * n for n in range(16)] + [0.1] * 5)]
    assert max(leads) == MOST_LEAD and leads[-1] == pytest.approx(0, abs=0.002)
    timing = new_timing()
    timing["lead"], timing["accel"] = 0.2, -10
    assert carry_forward(timing, 0.0, 0.0, 0.0, 1.0) == pytest.approx((0, 0.1, 0, 0))
    assert carry_forward(timing, 0.0, 0.0, 0.0, 0.0) == (0, 0, 0, 0)
