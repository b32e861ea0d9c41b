"""The closed loop of examples/land_drone.py, from seeded starts."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.harness import ROOT, Figure
from tectum_cli.demo import demo_model

_STARTS, _DEPARTURES = 20, 10


def measure() -> Iterator[Figure]:
    model = f"--model={demo_model()}"
    landings = _fly(_STARTS, model)
    misses = [landing["miss_m"] for landing in landings]
    yield Figure(f"landings on the pad, of {_STARTS}", sum(f["on_pad"] for f in landings), "")
    yield Figure("distance from the pad's centre, median", statistics.median(misses), "m")
    yield Figure("distance from the pad's centre, worst", max(misses), "m")
    yield Figure("flight time, median", statistics.median(f["seconds"] for f in landings), "s")
    departures = _fly(_DEPARTURES, model, "--fly-away")
    yield Figure("fewest messages over the pad", min(f["messages"] for f in departures), "")
    late_s = max(f["last_message_after_loss_s"] for f in departures)
    yield Figure("last message after the pad has left the view, worst", late_s, "s")


def _fly(starts: int, *options: str) -> list[dict[str, Any]]:
    command = [sys.executable, str(ROOT / "examples/land_drone.py"), f"--starts={starts}"]
    printed = subprocess.check_output([*command, *options], text=True)
    return [json.loads(line) for line in printed.splitlines()]
