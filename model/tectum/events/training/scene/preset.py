"""Preset `scene`: a detector for streams, or a classifier for a set of short clips."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.events.scene.model import SceneModel
from tectum.events.scene.params import FRONT_SETTINGS
from tectum.events.training.corpus import Corpus
from tectum.events.training.hot_pixels import field_mask, find_hot_pixels
from tectum.events.training.settings import Settings, engine_examples
from tectum.progress import track
from tectum.video.convnet.network import Network

SETTINGS = engine_examples(*FRONT_SETTINGS) | {
    "frame_events": 3000,
    "frame_us": 100_000,
    "slices": 1,
    "steps": 5000,
    "threshold": 0.5,
    "symmetric": True,
}
# What one event in a pixel is worth to the network.
_COUNT_SCALE = 0.5
_SCENES_A_STEP, _DETECTOR_STEPS = 32, 5000
_CLIPS_A_STEP, _EPOCHS, _CLASSIFIER_STEPS = 64, 30, (1500, 8000)
_CALIBRATION_BATCHES = 6
_THRESHOLD, _BOXED_THRESHOLD = 0.6, 0.5


def train_scene(corpus: Corpus, boards: Sequence[Board], pinned: Settings, seed: int) -> SceneModel:
    # These bring PyTorch, which the other presets do without.
    import torch

    from tectum.events.training.scene import framing
    from tectum.events.training.scene.clips import Clips
    from tectum.events.training.scene.reels import mark_object, read_reels
    from tectum.events.training.scene.scenes import Scenes
    from tectum.video.scene.losses import class_loss, detection_loss
    from tectum.video.scene.networks import Classifier, Detector

    moving = any(take.boxes and np.ptp(take.boxes.t_us) for take in corpus.takes)
    is_clips = not (corpus.continuous or moving)
    if is_clips and len(corpus.classes) < 2:
        raise TectumError("Short clips train a classifier, which needs two classes. Add another.")
    classes, hot = _classes(corpus), find_hot_pixels(corpus)
    front = framing.choose_front(corpus.sensor, bool(len(hot)), is_clips, pinned)
    mask = field_mask(hot, front)
    reels = read_reels(corpus.takes, front, mask)
    if lost := {take.label for take in corpus.takes} - {reel.label for reel in reels}:
        raise TectumError(f"The filters keep no event of {classes[min(lost)]!r}. Loosen them.")
    params = framing.choose_frames(front, reels, is_clips, pinned)
    torch.manual_seed(seed)
    source: Clips | Scenes
    if is_clips:
        # Two classes, of which one is the background, can't be mirror images of each other.
        symmetric = pinned.get("symmetric", len(classes) == 2 and corpus.background is not None)
        source, stride, threshold = Clips(reels, params, seed, symmetric), 0, 0.0
        module, loss = Classifier(params.frame_shape, len(classes)), class_loss
        steps = int(np.clip(_EPOCHS * len(reels) // _CLIPS_A_STEP, *_CLASSIFIER_STEPS))
    else:
        for reel in reels:
            if reel.boxes is None and reel.label != corpus.background:
                mark_object(reel.marks, front.field, params.front.detect_window)
        source, stride = Scenes(reels, classes, params, seed), framing.choose_stride(reels)
        module = Detector(params.frame_shape, len(classes), stride)
        loss, steps = partial(detection_loss, stride=stride), _DETECTOR_STEPS
        threshold = _BOXED_THRESHOLD if corpus.boxed else _THRESHOLD
    steps, threshold = pinned.get("steps", steps), pinned.get("threshold", threshold)
    batch = partial(source.batch, _CLIPS_A_STEP if is_clips else _SCENES_A_STEP)
    network = _trained(module, batch, loss, steps, params.frame_shape)
    picked = {name: getattr(front, name) for name in FRONT_SETTINGS}
    picked |= {"frame_events": params.front.detect_window, "frame_us": params.front.expiry_us}
    picked |= {"slices": params.slices, "steps": steps, "threshold": threshold}
    notes = {"task": "classify" if is_clips else "detect", "macs": network.macs, "picked": picked}
    return SceneModel(params, classes, network, stride, threshold, mask, notes)


def _classes(corpus: Corpus) -> tuple[str, ...]:
    """A class that is never alone in view has no recording of its own, but its boxes name it."""
    named = {name for take in corpus.takes if take.boxes for name in take.boxes.label.tolist()}
    is_by_boxes = not named.isdisjoint(corpus.classes)
    return *corpus.classes, *sorted(named - {"", *corpus.classes} if is_by_boxes else ())


def _trained(
    module: Any,
    batch: Callable[[], tuple[np.ndarray, np.ndarray]],
    loss: Callable[..., Any],
    steps: int,
    shape: tuple[int, int, int],
) -> Network:
    from tectum.video.convnet.from_torch import graph_from_torch
    from tectum.video.convnet.quantiser import quantise
    from tectum.video.descent import descending

    with descending(module, steps, _COUNT_SCALE) as descent:
        for _ in track(range(steps), "Training", steps):
            frames, wanted = batch()
            descent.step(loss(descent.forward(frames), descent.tensor(wanted)))
    samples = np.concatenate([batch()[0] for _ in range(_CALIBRATION_BATCHES)])
    return quantise(graph_from_torch(module, shape), samples, _COUNT_SCALE)
