"""The video models on their test clips, on scenes that they never saw, and at other sizes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from benchmarks.harness import Figure, data_folder
from benchmarks.video_speed import LARGE
from benchmarks.video_training import trained
from tectum.files.model_file import ModelFile
from tectum.video.attention.detector import StillDetector, VideoDetector, attend
from tectum.video.attention.retina import ImagePyramid
from tectum.video.data.clip import Clip
from tectum.video.data.dataset import find_clips
from tectum.video.data.labels import Boxes
from tectum.video.evaluation import evaluate
from tectum.video.model import AnyVideoModel, VideoModel
from tectum.video.outputs.box_rows import as_boxes
from tectum.video.recogniser import Recogniser
from tectum.video.scores.scoring import DEFAULT_IOU, Trial, score
from tectum.video.settings import DetectorSettings, Viewing
from tectum_firmware.overlap import ious, sizes

_ABLATIONS = (("motion",), ("form",), ("motion", "form"))


def measure() -> Iterator[Figure]:
    for kind in "sky", "fixed":
        yield from on_test_data(kind, f"{kind}-scene")
    for kind in "sky", "fixed", "moving", "stills":
        yield from on_test_data(kind, kind)
    yield from on_test_data("fixed", "fixed-neovus")
    yield from ablation("fixed")
    yield from ablation("moving")
    yield from form_on_stills()
    yield from small_movers()
    yield from other_sizes()


def on_test_data(kind: str, model: str) -> Iterator[Figure]:
    clips = _clips(kind)
    figures = evaluate(trained(model), clips).figures()
    for clip, row in zip(clips, figures["clips"].values(), strict=True) if kind != "sky" else ():
        yield from (
            Figure(f"{model} model, {clip.folder.name}: {key}", row[key], "") for key in row
        )
    keys = "nmotda", "class_blind", "pd", "fppi", "tracks", "accuracy", "float_accuracy"
    yield from (Figure(f"{model} model: {key}", figures[key], "") for key in keys if key in figures)
    for name, value in figures["per_class"].items() if kind == "sky" else ():
        yield Figure(f"{model} model: {name}", value, "")


def ablation(kind: str) -> Iterator[Figure]:
    model, key = VideoModel.load(trained(kind)), "nmotda" if kind == "fixed" else "pd"
    for pathways in _ABLATIONS:
        for clip in _clips(kind):
            figures = score([_trial(model, clip, Viewing(pathways=pathways))])
            yield Figure(f"{clip.folder.name}, {'+'.join(pathways)} only: {key}", figures[key], "")


def form_on_stills() -> Iterator[Figure]:
    """The saliency's own boxes, before the network sees them."""
    detector = StillDetector(VideoModel.from_file(ModelFile.load(trained("stills"))).settings)
    for clip in _clips("stills"):
        found = [Boxes(f.index, detector.push(f.image)[0].candidates, "") for f in clip.frames]
        trial = Trial(_relabelled(clip.boxes, ""), Boxes.concatenate(found), len(found))
        name = f"{clip.folder.name}: form pathway"
        yield Figure(f"{name}, objects with a candidate", score([trial])["pd"], "")
        yield Figure(f"{name}, candidates an image", len(trial.found) / trial.frames, "")


def small_movers() -> Iterator[Figure]:
    """The training clip's car at half the size, searched as coarsely as in a 720p frame."""
    (clip,) = find_clips(data_folder() / "video/moving/train/car")
    detector = VideoDetector(DetectorSettings(work_side=150), Viewing("moving"), clip.frames.fps)
    halved = (ImagePyramid(frame.image).level(1) for frame in clip.frames)
    pairs = zip(clip.boxes.xywh[:, None] / 2, attend(detector, halved), strict=True)
    hits = np.array([(ious(box, each.candidates) > DEFAULT_IOU).any() for box, each in pairs])
    for least, most in (10, 13), (13, 18):
        own = hits[np.digitize(sizes(clip.boxes.xywh) / 2, (least, most)) == 1]
        yield Figure(f"a car of {least} to {most} pixels: frames with a candidate", own.mean(), "")


def other_sizes() -> Iterator[Figure]:
    campus = _clips("fixed")[0]
    for name in "fixed-scene", "fixed":
        model = VideoModel.load(trained(name))
        whole = _enlarged(model, campus, LARGE[0] / 768, frames=None)
        yield Figure(f"{name} model, campus at 2736x2052: nmotda", score([whole])["nmotda"], "")
        for scale in (1.5, 1, 0.75, 0.5):
            part = _enlarged(model, campus, scale, frames=100)
            people = f"people {np.median(sizes(part.truth.xywh)):.0f} pixels high in 2736x2052"
            yield Figure(f"{name} model, {people}: pd", score([part])["pd"], "")


def _clips(kind: str) -> list[Clip]:
    return find_clips(data_folder() / "video" / kind / "test")


def _relabelled(boxes: Boxes, label: str) -> Boxes:
    return replace(boxes, label=np.array(label, object))


def _enlarged(model: AnyVideoModel, clip: Clip, scale: float, frames: int | None) -> Trial:
    """The clip at `scale`, in the corner of a large grey frame."""

    def enlarge(image: np.ndarray) -> np.ndarray:
        image = cv2.resize(image, None, fx=scale, fy=scale)
        right, below = np.subtract(LARGE, image.shape[1::-1]).tolist()
        return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(110,) * 3)

    scaled = replace(clip, boxes=replace(clip.boxes, xywh=clip.boxes.xywh * scale))
    return _trial(model, scaled, Viewing(), enlarge, frames)


def _trial(
    model: AnyVideoModel,
    clip: Clip,
    viewing: Viewing,
    change: Callable[[np.ndarray], np.ndarray] = np.asarray,
    frames: int | None = None,
) -> Trial:
    images = (change(frame.image) for frame in islice(clip.frames, frames))
    found = [
        as_boxes(number, objects.above(model.settings.threshold), model.classes)
        for number, (_, objects) in enumerate(Recogniser(model, viewing)(images, clip.frames.fps))
    ]
    return Trial(clip.boxes[clip.boxes.frame < len(found)], Boxes.concatenate(found), len(found))
