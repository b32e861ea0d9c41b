"""An imported YOLO beside its float self. No trained one is at hand, so two small ones are made."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.harness import Figure, data_folder, made, tectum, work_folder
from tectum.video.attention.retina import ImagePyramid
from tectum.video.classify.chips import sample
from tectum.video.convnet.from_torch import onnx_of
from tectum.video.data.clip import Clip
from tectum.video.data.dataset import find_clips
from tectum.video.descent import descending
from tectum.video.evaluation import trial
from tectum.video.model import VideoModel
from tectum.video.scene.model import WholeFrameModel
from tectum.video.scores.scoring import score
from tectum_firmware.overlap import around, centres, ious
from tectum_firmware.tail.interface import Interface
from tectum_sim.cases.architectures import YoloV5n, YoloV8n

_NETWORKS: dict[str, Callable[[int], nn.Module]] = {"YOLOv5n": YoloV5n, "YOLOv8n": YoloV8n}
_WIDTH, _HEIGHT = 384, 288
# After so short a training, YOLOv5n is too unsure for the default.
_THRESHOLD = 0.2
_STEPS, _CROPS, _CROP, _BOXES_AN_OBJECT = 700, 12, 128, 4


def measure() -> Iterator[Figure]:
    train, test = (data_folder() / f"video/fixed/{part}/campus" for part in ("train", "test"))
    (clip,) = find_clips(test)
    for name, network in _NETWORKS.items():
        file = made(f"{name}-campus.onnx", partial(_train, network, find_clips(train)[0]))
        path = work_folder() / f"{name}-campus.tectum"
        options = "--detector-head", "yolo", "--classes", "person", "--calibrate", train
        imported = tectum("video", "import", file, "-o", path, *options)
        yield from imported.costs(f"{name}: import")
        ran = tectum("video", "run", path, test / "video.mp4")
        yield from ran.costs(f"{name}: video run, {ran.result['frames']} frames")
        model = VideoModel.load(path)
        assert isinstance(model, WholeFrameModel) and model.interface
        constants = {"file": np.array(str(file))}
        in_floats = replace(model, interface=_InFloats(model.interface.description, constants))
        for kind, own in ("integer", model), ("float", in_floats):
            figures = score([trial(own, clip).above(_THRESHOLD)])
            for key in "nmotda_iou_50", "nmotda":
                yield Figure(f"{name}, {kind}: {key}", figures[key], "")
        verified = tectum("verify", path, test).result
        yield from (
            Figure(f"{name}, RTL: {key}", verified[key], "") for key in ("cycles", "mismatches")
        )


class _InFloats(Interface):
    """ONNX Runtime in the place of the integer network. Its one constant is the file."""

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return onnxruntime.InferenceSession(str(self.constants["file"]))

    def run(self, inputs: Any, codings: Any, classify: Any) -> dict[str, np.ndarray]:
        return {"output": self._session.run(None, {"input": inputs[None]})[0]}


def _train(network: Callable[[int], nn.Module], clip: Clip, file: Path) -> None:
    torch.manual_seed(0)
    module, rng, truths = network(1), np.random.default_rng(0), clip.boxes.by_frame()
    frames = [
        (ImagePyramid(each.image), truths[each.index].xywh)
        for each in clip.frames
        if each.index in truths
    ]
    with descending(module, _STEPS, 1 / 255) as descent:
        for _ in range(_STEPS):
            chosen = [frames[at] for at in rng.permutation(len(frames))[:_CROPS]]
            crops = [_crop(frame, boxes, rng) for frame, boxes in chosen]
            tables = descent.forward(np.array([image for image, _ in crops]))
            tables = tables.transpose(1, 2) if tables.shape[1] < tables.shape[2] else tables
            losses = [_loss(table, boxes) for table, (_, boxes) in zip(tables, crops, strict=True)]
            descent.step(torch.stack(losses).mean())
    file.write_bytes(onnx_of(module, (3, _HEIGHT, _WIDTH)).SerializeToString())


def _crop(
    frame: ImagePyramid, boxes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    scale = _WIDTH / frame.width * rng.uniform(0.75, 1.3)
    anywhere = rng.random(2) * (frame.width, frame.height)
    middle = rng.choice(centres(boxes)) + rng.normal(0, 60, 2) if rng.random() < 0.7 else anywhere
    steps = np.diag([rng.choice([-1, 1]), 1]) / scale
    (image,) = sample(frame, middle[None], steps[None], _CROP)
    places = (centres(boxes) - middle) / steps.diagonal() + _CROP / 2
    shows = ((places > 0) & (places < _CROP)).all(axis=1)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB), around(places, boxes[:, 2:] * scale)[shows]


def _loss(table: Tensor, boxes: np.ndarray) -> Tensor:
    """Each object goes to the few rows that now fit it best."""
    now = table.detach().numpy()
    apart = np.abs(centres(boxes)[:, None] - now[:, :2]).sum(axis=2) / boxes[:, 3:]
    fits = ious(boxes, around(now[:, :2], now[:, 2:4])) - apart
    rows = np.argsort(-fits, axis=1)[:, :_BOXES_AN_OBJECT]
    wanted = torch.zeros(len(table))
    wanted[rows.ravel()] = 1
    naming = functional.binary_cross_entropy(table[:, 4:].prod(1), wanted, reduction="sum")
    true = torch.tensor(np.hstack([centres(boxes), boxes[:, 2:]]))[:, None]
    misses = (table[rows][..., :4] - true).abs() / true[..., 2:].repeat(1, 1, 2)
    return naming + 2 * misses.sum()
