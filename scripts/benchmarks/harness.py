"""What the benchmarks share: figures, clocks, and where the data is."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[2]


class Figure(NamedTuple):
    name: str
    value: float
    unit: str


class NoData(Exception):
    """A benchmark's recordings are not on this machine."""


def data_folder() -> Path:
    return _folder("TECTUM_DATA", ROOT.parent / "shared" / "data")


def ncars_folder() -> Path:
    return _folder("TECTUM_NCARS", ROOT.parent / "n-cars")


def _folder(variable: str, default: Path) -> Path:
    folder = Path(os.environ.get(variable, default))
    if not folder.is_dir():
        raise NoData(f"set {variable}")
    return folder


def work_folder() -> Path:
    """Where benchmarks keep their models and files."""
    folder = ROOT / "build" / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def best_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """The shortest wall time of `job`, after one run that warms it."""
    job()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


class Run(NamedTuple):
    result: dict[str, Any]
    seconds: float
    peak_mb: float


def tectum(*arguments: object) -> Run:
    """Run the `tectum` command with `--json`. `peak_mb` is that of its largest process."""
    command = [str(Path(sys.executable).with_name("tectum")), *map(str, arguments), "--json"]
    with tempfile.TemporaryFile() as printed:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=printed)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        printed.seek(0)
        return Run(json.load(printed), seconds, usage.ru_maxrss / 1024)
