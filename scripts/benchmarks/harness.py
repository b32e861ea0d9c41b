"""What the benchmarks share: figures, clocks, and where the data is."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[2]
WORK = ROOT / "build" / "bench"
# A process inherits its parent's peak memory, so a command is started by a small one.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    cpu_s = usage.ru_utime + usage.ru_stime
    print(time.perf_counter() - start, usage.ru_maxrss / 1024, cpu_s, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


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
    WORK.mkdir(parents=True, exist_ok=True)
    return WORK


def made(name: str, make: Callable[[Path], object]) -> Path:
    """A file or folder that several benchmarks use. The first to ask for it makes it."""
    path = work_folder() / name
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as staging:
            make(Path(staging, name))
            Path(staging, name).rename(path)
    return path


def best_seconds(
    job: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The shortest time of `job`, after one run that warms it."""
    job()
    times = []
    for _ in range(repeats):
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


class Run(NamedTuple):
    printed: bytes
    seconds: float
    peak_mb: float
    cpu_seconds: float

    def costs(self, name: str) -> Iterator[Figure]:
        """For a long job, which shares the machine with another."""
        yield Figure(name, self.cpu_seconds, "s of CPU")
        yield Figure(name, self.peak_mb, "MB")

    @property
    def result(self) -> dict[str, Any]:
        return json.loads(self.printed)


def program(name: str, *arguments: object, variables: Mapping[str, str] | None = None) -> Run:
    """Run a program of this environment. `peak_mb` is that of its largest process."""
    command = [str(Path(sys.executable).with_name(name)), *map(str, arguments)]
    with tempfile.NamedTemporaryFile("r") as usage:
        printed = subprocess.check_output(
            [sys.executable, "-S", "-c", _LAUNCHER, usage.name, *command],
            env={**os.environ, **(variables or {})},
        )
        return Run(printed, *map(float, usage.read().split()))


def tectum(*arguments: object) -> Run:
    return program("tectum", *arguments, "--json")
