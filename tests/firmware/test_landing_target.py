import math
from contextlib import closing

import numpy as np
import pytest

from tectum.events.answers import REPORT
from tectum_firmware.errors import DeviceError
from tectum_firmware.landing_target import HOLD_S, LandingTarget

MANIFEST = {"classes": ["ground", "pad"], "shape": {"sensor_width": 241, "sensor_height": 181}}
NOTHING = np.zeros(0, REPORT)


def report(**fields):
    reports = np.zeros(1, REPORT)
    for name, value in ({"found": True, "label": 1, "x": 120, "y": 90} | fields).items():
        reports[name] = value
    return reports


def sender(autopilot, profile="ardupilot"):
    return closing(LandingTarget(autopilot.address, MANIFEST, "pad", math.pi / 2, profile))


@pytest.mark.parametrize(("profile", "edge"), [("ardupilot", math.pi / 4), ("px4", 1)])
def test_ardupilot_gets_angles_and_px4_tangents(profile, edge, autopilot):
    with sender(autopilot, profile) as target:
        target.update(report(x=240, box_w=241, t_us=77), 0)
        target.update(report(y=0), 1)
    right, ahead = autopilot.messages()
    assert (right.angle_x, right.angle_y, right.size_x) == pytest.approx((edge, 0, 2 * edge), 0.01)
    assert (right.frame, right.position_valid, right.time_usec) == (12, 0, 77)
    assert ahead.angle_x == 0 and ahead.angle_y < -0.6


@pytest.mark.parametrize("step_s", [0.001, 0.02])
def test_the_rate_is_within_10_to_50_hz(step_s, autopilot):
    with sender(autopilot) as target:
        for step in range(round(2 / step_s)):
            is_new = step_s < 0.01 or step % 15 == 0
            target.update(report() if is_new else NOTHING, step * step_s)
    assert 10 <= len(autopilot.messages()) / 2 <= 50


@pytest.mark.parametrize(
    ("then", "at_s"), [(report(found=False), 0.1), (report(label=0), 0.1), (NOTHING, HOLD_S + 0.01)]
)
def test_the_link_falls_silent_when_the_target_is_lost(then, at_s, autopilot):
    with sender(autopilot) as target:
        target.update(report(), 0)
        target.update(then, at_s)
        target.update(NOTHING, at_s + 0.1)
    assert len(autopilot.messages()) == 1


@pytest.mark.parametrize("address", ["127.0.0.1:0", "udp:127.0.0.1:0", "udpin:127.0.0.1:0"])
def test_an_address_that_would_listen_is_refused(address):
    with pytest.raises(DeviceError, match="use udpout:"):
        LandingTarget(address, MANIFEST, "pad", 1.0)


def test_an_unknown_target_is_refused(autopilot):
    with pytest.raises(DeviceError, match="from ground, pad"):
        LandingTarget(autopilot.address, MANIFEST, "helipad", 1.0)
