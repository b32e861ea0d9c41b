"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all of them from nothing."""

import importlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from benchmarks.harness import WORK, NoData

# Their figures do not depend on the clock, so that two lanes run at once, on a core each.
# Within a lane, those that train come before those that use their models.
_LANES = (
    (
        *("video_training", "video_accuracy", "video_memory", "convnet_real", "video_labels"),
        *("video_yolo", "convnet_clocks", "event_blur", "event_detection", "landing"),
    ),
    ("event_accuracy", "event_ncars", "event_new_scenes", "event_hardware", "scene", "systems"),
)
# Then these have the machine to themselves.
_TIMED = (
    *("event_speed", "reading", "reading_scale", "data_sets", "event_jobs", "video_jobs"),
    *("start_up", "driver", "links", "convnet_cpu", "networks", "video_speed", "video_board"),
    "live",
)
NAMES = (*chain(*_LANES), *_TIMED)


def main(chosen: list[str]) -> None:
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    if len(chosen) == 1:
        report(chosen[0])
        return
    if not chosen:
        shutil.rmtree(WORK, ignore_errors=True)

    def failures(names: Sequence[str]) -> list[str]:
        return [name for name in names if name in (chosen or NAMES) and not _succeeds(name)]

    with ThreadPoolExecutor(len(_LANES)) as pool:
        failed = [*chain(*pool.map(failures, _LANES))]
    if failed := failed + failures(_TIMED):
        sys.exit(f"Failed: {', '.join(failed)}.")


def _succeeds(name: str) -> bool:
    """A process for each, so that one's libraries and threads do not slow the next."""
    done = subprocess.run([sys.executable, "-m", "benchmarks", name], stdout=subprocess.PIPE)
    print(done.stdout.decode(), end="", flush=True)
    return not done.returncode


def report(name: str) -> None:
    if name not in _TIMED:
        # On one thread, a seed also gives the same network however many cores there are.
        os.environ["OMP_NUM_THREADS"] = "1"
    print(f"\n{name}", flush=True)
    start = time.perf_counter()
    try:
        for figure in importlib.import_module(f"benchmarks.{name}").measure():
            value = f"{figure.value:,.0f}" if abs(figure.value) >= 1000 else f"{figure.value:.4g}"
            print(f"  {figure.name:<72} {value:>12} {figure.unit}", flush=True)
    except NoData as reason:
        print(f"  not measured: {reason}")
    print(f"  ({time.perf_counter() - start:.0f} s)")


if __name__ == "__main__":
    main(sys.argv[1:])
