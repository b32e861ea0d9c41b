"""What the routers report of timing."""

import json
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    fmax_mhz: float
    met: bool
    critical_path: str = ""


def read_nextpnr_report(path: Path) -> Timing:
    """The timing of the clock with the least margin."""
    report = json.loads(path.read_text())
    clocks = report["fmax"]
    clock = min(clocks, key=lambda name: clocks[name]["achieved"] / clocks[name]["constraint"])
    lines, total_ns = [], 0.0
    for route in report["critical_paths"]:
        if route["from"].endswith(f" {clock}") and route["to"].endswith(f" {clock}"):
            for step in route["path"]:
                total_ns += step["delay"]
                where = step.get("net", f"{step['to']['cell']}.{step['to']['port']}")
                lines.append(f"{total_ns:6.2f} ns  {step['type']:<9} {where}")
    achieved, constraint = clocks[clock]["achieved"], clocks[clock]["constraint"]
    return Timing(achieved, achieved >= constraint, "\n".join(lines))
