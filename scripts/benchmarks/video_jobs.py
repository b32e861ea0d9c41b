"""Every video feature through the command and through Python, on a small and a large input."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, made, work_folder
from benchmarks.inputs import street, street_model
from benchmarks.interfaces import Job
from benchmarks.onnx_peer import write_onnx
from benchmarks.rom_jobs import rom_jobs
from tectum.video.classify.network import build_network
from tectum.video.data.labels import Boxes, read_boxes, write_boxes
from tectum.video.evaluation import evaluate
from tectum.video.importing import import_network
from tectum.video.running import write_run
from tectum.video.scores.scoring import DEFAULT_IOU, read_trial, score
from tectum_cli.demo_video import demo_model
from tectum_sim.verify import verify

_FRAMES = 10, 300
_BOXES_A_FRAME = 20


def measure() -> Iterator[Figure]:
    for jobs in _making_jobs, _running_jobs, _scoring_jobs, _hardware_jobs:
        for job in jobs():
            yield from job.figures()


def _making_jobs() -> Iterator[Job]:
    """`video_training` has the large trainings."""
    scene, model = street(_FRAMES[0]), work_folder() / "street.tectum"
    for preset in "scene", "compact":
        command: tuple[object, ...] = (
            "video",
            "train",
            scene,
            "-o",
            model,
            "--steps",
            50,
            "--preset",
            preset,
        )
        yield Job(f"train {preset}, 10 frames and 50 steps", command)
    command = "video", "train", scene, "-o", model, "--steps", 50, "--from", street_model()
    yield Job("train --from, 10 frames and 50 steps", command)
    network = made("neovus.onnx", partial(write_onnx, build_network("neovus", 4).eval()))
    yield Job("import", ("video", "import", network, "-o", model), partial(import_network, network))


def _models() -> dict[str, Path]:
    return {"scene": street_model(), "compact": demo_model()}


def _running_jobs() -> Iterator[Job]:
    table, film = work_folder() / "boxes.csv", work_folder() / "boxes.mp4"
    for (preset, model), count in product(_models().items(), _FRAMES):
        scene, case = street(count), f"{preset}, {count} frames"
        command = "video", "run", model, scene / "video.mp4", "-o", table
        function = partial(write_run, model, scene / "video.mp4", table)
        yield Job(f"run -o, {case}", command, function)
        yield Job(f"eval, {case}", ("video", "eval", model, scene), partial(evaluate, model, scene))
        if preset == "scene":
            filmed = partial(function, video=film)
            yield Job(f"run --video, {case}", (*command, "--video", film), filmed)


def _crowd(frames: int, blur_px: float) -> Path:
    """The same boxes of one class for any `blur_px`, which moves each at random."""

    def write(path: Path) -> None:
        random, count = np.random.default_rng(0), frames * _BOXES_A_FRAME
        xywh = random.uniform((0, 0, 20, 20), (1900, 1000, 90, 90), (count, 4))
        boxes = Boxes(np.arange(count) // _BOXES_A_FRAME, xywh, "person")
        with write_boxes(path) as append:
            append(replace(boxes, xywh=(xywh + random.uniform(0, blur_px, xywh.shape)).round(1)))

    return made(f"crowd-{frames}-{blur_px}.csv", write)


def _motmetrics(truth_path: Path, found_path: Path) -> None:
    """One matching at one overlap, where `score` makes three."""
    import motmetrics

    accumulator, found = motmetrics.MOTAccumulator(auto_id=True), read_boxes(found_path).by_frame()
    for frame, truth in read_boxes(truth_path).by_frame().items():
        overlaps = motmetrics.distances.boxiou(truth.xywh[:, None], found[frame].xywh[None])
        distances = np.where(overlaps >= DEFAULT_IOU, 1 - overlaps, np.nan)
        accumulator.update(*(np.arange(side) for side in distances.shape), distances)
    motmetrics.metrics.create().compute(accumulator, metrics=["mota"])


def _scoring_jobs() -> Iterator[Job]:
    def on(truth: Path, found: Path) -> dict[str, object]:
        return score([read_trial(truth, found)])

    for frames in 10, 5000:
        files = _crowd(frames, 0), _crowd(frames, 20)
        name, peer = f"score, {frames * _BOXES_A_FRAME:,} boxes", partial(_motmetrics, *files)
        yield Job(name, ("video", "score", *files), partial(on, *files), ("motmetrics", peer))


def _hardware_jobs() -> Iterator[Job]:
    video = street(_FRAMES[0]) / "video.mp4"
    for (preset, model), counts in zip(_models().items(), ((1, 4), (1, 100)), strict=True):
        for chips in counts:
            command: tuple[object, ...] = "verify", model, video, "--chips", chips
            function = partial(verify, model, video, chips=chips)
            yield Job(f"verify {preset}, {chips} inputs", command, function)
        command = "video", "run", model, video, "--frames", 3, "--on", "rtl"
        yield Job(f"run {preset} --on rtl, 3 frames", command)
        yield from rom_jobs(model, preset)
