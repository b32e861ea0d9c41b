import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[2] / "examples/land_drone.py"


def fly(*options):
    printed = subprocess.check_output([sys.executable, EXAMPLE, "--starts=2", *options], text=True)
    flights = [json.loads(line) for line in printed.splitlines()]
    assert len(flights) == 2
    return flights


def test_the_drone_lands_on_the_pad():
    assert all(flight["on_pad"] for flight in fly())


def test_the_link_falls_silent_when_the_pad_is_lost():
    for flight in fly("--fly-away"):
        assert flight["messages"] > 5 and flight["last_message_after_loss_s"] < 0.5
