"""Preset `scene` at 640x480: the accelerator's clocks, and the on-board program's own work."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

import cv2
import numpy as np

from benchmarks.harness import Figure, data_folder, tectum
from benchmarks.video_training import trained
from tectum.exporting import make_bundle
from tectum.video.data.frames import open_frames
from tectum.video.model import VideoModel
from tectum_firmware.bundle import Bundle
from tectum_firmware.convnet_driver import chip_words, result_rows
from tectum_firmware.video.pictures import RawPicture
from tectum_firmware.video.program import Watcher

_SIZE, _FRAMES, _PASSES = (640, 480), 150, 3


def measure() -> Iterator[Figure]:
    model, video = trained("fixed-scene"), data_folder() / "video/fixed/test/campus/video.mp4"
    verified = tectum("verify", model, video, "--chips", 3).result
    yield Figure("640x480 on the Zynq: clocks a frame", verified["cycles"] / verified["chips"], "")
    yield Figure("640x480 on the Zynq: mismatches", verified["mismatches"], "")
    yield Figure("multiply-adds a frame", verified["macs"] / verified["chips"], "")
    images = [cv2.resize(each.image, _SIZE) for each in islice(open_frames(video), _FRAMES)]
    for form, code in ("yuv420p", cv2.COLOR_BGR2YUV_I420), ("yuyv422", cv2.COLOR_BGR2YUV_YUYV):
        frames = [cv2.cvtColor(image, code).tobytes() for image in images]
        device = _Replay(make_bundle(model, self_test=False), VideoModel.load(model).network)
        times_s = np.min([_own_work(device, frames, form) for _ in range(1 + _PASSES)], axis=0)
        yield Figure(f"the program's own work, {form}: mean", 1e3 * times_s.mean(), "ms a frame")
        yield Figure(f"the program's own work, {form}: most", 1e3 * times_s.max(), "ms a frame")


class _Replay:
    """A driver's copying, to and from plain memory. Each result is computed only the first time."""

    def __init__(self, bundle: Bundle, network: Any) -> None:
        self.bundle, self.manifest, self._network = bundle, bundle.manifest, network
        self._plan, self._results = bundle.manifest["memory"], list[np.ndarray]()
        self._memory, self.frame = np.zeros(self._plan["chip_bytes"] // 4, "<u4"), 0

    def classify(self, chips: np.ndarray) -> np.ndarray:
        self._memory[:] = chip_words(chips, self._plan)
        if self.frame == len(self._results):
            (result,), words = (
                self._plan["results"],
                np.zeros(self._plan["result_bytes"] // 4, "<u4"),
            )
            rows = self._network.run(chips).reshape(-1, result["shape"][2])
            cells = words.view(result["type"])[: len(rows) * result["pixel_bytes"] // 4]
            cells.reshape(len(rows), -1)[:, : rows.shape[1]] = rows
            self._results.append(words)
        return result_rows(self._results[self.frame].copy(), self._plan).astype(np.int32)


def _own_work(device: Any, frames: list[bytes], form: str) -> list[float]:
    """From a frame's bytes to its lines of JSON."""
    watch, times_s = Watcher(device, fps=10), []
    for device.frame, data in enumerate(frames):
        start_s = time.perf_counter()
        for seen in watch(RawPicture(np.frombuffer(data, np.uint8), _SIZE, form)):
            watch.line(device.frame, seen)
        times_s.append(time.perf_counter() - start_s)
    return times_s
