"""What the routers report of timing."""

import json
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    fmax_mhz: float
    met: bool


def read_nextpnr_report(path: Path) -> Timing:
    """The timing of the clock with the least margin."""
    clocks = json.loads(path.read_text())["fmax"].values()
    worst = min(clocks, key=lambda clock: clock["achieved"] / clock["constraint"])
    return Timing(worst["achieved"], worst["achieved"] >= worst["constraint"])
