"""Trained networks on real chips: the RTL beside the integer model."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.convnet_clocks import PRESET_BOARDS
from benchmarks.harness import Figure, data_folder, side_by_side, tectum
from benchmarks.video_training import trained


def measure() -> Iterator[Figure]:
    clips, compact = data_folder() / "video/fixed/test", trained("fixed")
    parts = [_verified("compact", compact, clips, board) for board in PRESET_BOARDS]
    return side_by_side([*parts, _verified("neovus", trained("fixed-neovus"), clips, "zedboard")])


def _verified(name: str, model: Path, clips: Path, board: str) -> Iterator[Figure]:
    run = tectum("verify", model, clips, "--board", board, "--chips", 200).result
    label = f"{name} on {board}, {run['chips']} chips"
    yield Figure(label, run["mismatches"], "mismatches")
    yield Figure(label, run["macs_per_cycle"], "multiply-adds/clock")
