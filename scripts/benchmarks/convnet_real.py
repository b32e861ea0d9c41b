"""Trained networks on real chips: the RTL beside the integer model."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.convnet_clocks import PRESET_BOARDS
from benchmarks.harness import Figure, data_folder, tectum
from benchmarks.video_training import trained


def measure() -> Iterator[Figure]:
    clips, compact = data_folder() / "video/fixed/test", trained("fixed")
    for board in PRESET_BOARDS:
        yield from _verified("compact", compact, clips, board)
    yield from _verified("neovus", trained("fixed-neovus"), clips, "zedboard")


def _verified(name: str, model: Path, clips: Path, board: str) -> Iterator[Figure]:
    run = tectum("verify", model, clips, "--board", board, "--chips", 200).result
    label = f"{name} on {board}, {run['chips']} chips"
    yield Figure(label, run["mismatches"], "mismatches")
    yield Figure(label, run["macs_per_cycle"], "multiply-adds/clock")
