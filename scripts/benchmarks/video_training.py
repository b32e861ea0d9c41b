"""Training the three video models with default settings. The other video benchmarks use them."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, Run, data_folder, tectum, work_folder


def measure() -> Iterator[Figure]:
    for kind in ("fixed", "moving", "stills"):
        run = _train(kind)
        yield Figure(f"training on {kind}/train", run.seconds, "s")
        yield Figure(f"training on {kind}/train, peak memory", run.peak_mb, "MB")


def trained(kind: str) -> Path:
    """The model of `kind`/train, from an earlier run if there is one."""
    if not _path(kind).exists():
        _train(kind)
    return _path(kind)


def _path(kind: str) -> Path:
    return work_folder() / f"video-{kind}.tectum"


def _train(kind: str) -> Run:
    return tectum("video", "train", data_folder() / "video" / kind / "train", "-o", _path(kind))
