"""Trained networks on real chips: integer beside float, and the RTL beside the integer model."""

from collections.abc import Iterator

from benchmarks.convnet_clocks import PRESET_BOARDS
from benchmarks.harness import Figure, data_folder, tectum, work_folder
from benchmarks.video_training import trained


def measure() -> Iterator[Figure]:
    data, neovus = data_folder() / "video" / "fixed", work_folder() / "video-neovus.tectum"
    if not neovus.exists():
        tectum("video", "train", data / "train", "-o", neovus, "--preset", "neovus", "--steps", 200)
    for name, model in ("compact", trained("fixed")), ("neovus", neovus):
        scores = tectum("video", "eval", model, data / "test").result
        for key in "accuracy", "float_accuracy":
            yield Figure(f"{name}: {key} on {scores['chips']} chips", 100 * scores[key], "%")
        yield Figure(f"{name}: outputs above their error", scores["layers"][-1]["snr_db"], "dB")
        for board in PRESET_BOARDS:
            run = tectum("verify", model, data / "test", "--board", board, "--chips", 200).result
            label = f"{name} on {board}, {run['chips']} chips"
            yield Figure(label, run["mismatches"], "mismatches")
            yield Figure(label, run["macs_per_cycle"], "multiply-adds/clock")
