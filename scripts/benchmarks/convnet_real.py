"""Trained networks on real chips: the RTL beside the integer model, and that beside float."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.convnet_clocks import PRESET_BOARDS
from benchmarks.harness import Figure, data_folder, tectum, work_folder
from benchmarks.video_training import trained


def measure() -> Iterator[Figure]:
    for board in PRESET_BOARDS:
        yield from _verified("compact", trained("fixed"), data_folder() / "video/fixed/test", board)
    yield from neovus()


def neovus() -> Iterator[Figure]:
    """A short training on one clip. `video_accuracy` has the default models' accuracy."""
    train, test = (data_folder() / "video/fixed" / part / "highway" for part in ("train", "test"))
    model = work_folder() / "video-neovus.tectum"
    if not model.exists():
        tectum("video", "train", train, "-o", model, "--preset", "neovus", "--steps", 200)
    scores = tectum("video", "eval", model, test).result
    for key in "accuracy", "float_accuracy":
        yield Figure(f"neovus: {key} on {scores['chips']} chips", 100 * scores[key], "%")
    yield from _verified("neovus", model, test, "zedboard")


def _verified(name: str, model: Path, clips: Path, board: str) -> Iterator[Figure]:
    run = tectum("verify", model, clips, "--board", board, "--chips", 200).result
    label = f"{name} on {board}, {run['chips']} chips"
    yield Figure(label, run["mismatches"], "mismatches")
    yield Figure(label, run["macs_per_cycle"], "multiply-adds/clock")
