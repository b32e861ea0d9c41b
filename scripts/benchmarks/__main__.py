"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all of them from nothing."""

import importlib
import shutil
import subprocess
import sys
import time

from benchmarks.harness import WORK, NoData

# Those that train come before those that use their models.
NAMES = (
    *("event_speed", "reading", "reading_scale", "convnet_cpu", "event_jobs", "video_jobs"),
    *("data_sets", "start_up", "driver", "event_accuracy", "event_ncars"),
    *("event_new_scenes", "event_blur", "event_detection"),
    *("video_training", "video_speed", "video_memory", "video_accuracy"),
    *("video_board", "video_labels", "video_yolo"),
    *("event_hardware", "systems", "convnet_clocks", "convnet_real", "networks"),
    *("scene", "links", "landing", "live"),
)


def main(chosen: list[str]) -> None:
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    if len(chosen) == 1:
        report(chosen[0])
        return
    if not chosen:
        shutil.rmtree(WORK, ignore_errors=True)
    # A process for each, so that one's libraries and threads do not slow the next.
    failed = [
        name
        for name in chosen or NAMES
        if subprocess.run([sys.executable, "-m", "benchmarks", name]).returncode
    ]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")


def report(name: str) -> None:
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
