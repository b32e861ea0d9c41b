"""What the routers report of timing, and the clock that follows from it."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from tectum.errors import TectumError

# The papers' clock. A Zynq's design may be slowed this far, and no further.
SLOWEST_MHZ = 100
# For Xilinx parts nextpnr leaves out the hard blocks, the pins of LUTs and most wire delay. With
# those, its placements were 1.3 to 1.55 times slower than it said.
NEXTPNR_FLATTERY = 1.55
# A Zynq's processor makes the fabric's clock by dividing this one.
_IO_PLL_MHZ = 1000


class Timing(NamedTuple):
    """`fmax_mhz` is the router's word, and `safe_mhz` what can be relied on.

    `clock_mhz` is what the design is to run at. If timing is missed, it is the least that would do.
    """

    fmax_mhz: float
    safe_mhz: float
    clock_mhz: float

    @property
    def met(self) -> bool:
        return self.safe_mhz >= self.clock_mhz

    def require(self) -> None:
        if self.met:
            return
        reached = f"the design reaches {self.fmax_mhz:.1f} MHz"
        if not self.safe_mhz:
            reached += " but breaks a constraint"
        elif self.safe_mhz < self.fmax_mhz:
            reached += f" by the router's reckoning, of which {self.safe_mhz:.1f} are safe"
        raise TectumError(
            f"Timing is missed: {reached}, and it needs {self.clock_mhz:.4g}. Try a smaller "
            "model; route.log has the slowest path."
        )

    def on_zynq(self) -> Timing:
        """At the fastest clock that is safe and that the processor can make, up to the design's."""
        return self._replace(
            clock_mhz=zynq_mhz(max(min(self.safe_mhz, self.clock_mhz), SLOWEST_MHZ))
        )


def zynq_mhz(most_mhz: float) -> float:
    """200, 166.67, 142.86, 125, 111.11, 100 and so on down."""
    # The rounding lets each of those stand for itself.
    return _IO_PLL_MHZ / math.ceil(round(_IO_PLL_MHZ / most_mhz, 4))


def read_nextpnr_report(path: Path, flattery: float = 1) -> Timing:
    """The timing of the clock with the least margin."""
    clocks = json.loads(path.read_text())["fmax"].values()
    if not clocks:
        raise TectumError(f"nextpnr's {path.name} times no clock.")
    worst = min(clocks, key=lambda clock: clock["achieved"] / clock["constraint"])
    return Timing(worst["achieved"], worst["achieved"] / flattery, worst["constraint"])


def read_vivado_slack(path: Path, mhz: float) -> Timing:
    """No slower clock mends a missed hold time."""
    setup_ns, hold_ns = map(float, path.read_text().split())
    fmax_mhz = 1000 / round(1000 / mhz - setup_ns, 3)
    return Timing(fmax_mhz, fmax_mhz if hold_ns >= 0 else 0, mhz)


def report_timing(timing: Timing, report: dict[str, Any]) -> None:
    """Put the clock, and the rates that it gives, in a build's report. Refuse missed timing."""
    report.update(fmax_mhz=timing.fmax_mhz, safe_mhz=round(timing.safe_mhz, 2))
    timing.require()
    clock_mhz = round(timing.clock_mhz, 2)
    if clock_mhz != report["clock_mhz"]:
        share = timing.clock_mhz / report["clock_mhz"]
        report |= {key: round(x * share, 1) for key, x in report.items() if key.endswith("_per_s")}
        report.update(clock_mhz=clock_mhz, latency_us=report["latency_cycles"] / timing.clock_mhz)
