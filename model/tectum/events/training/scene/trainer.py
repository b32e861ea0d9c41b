"""Trains a detector on streams, or a classifier on a set of short clips."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.events.scene import fit
from tectum.events.scene.model import SceneModel
from tectum.events.scene.params import FRONT_SETTINGS, FrameParams
from tectum.events.training.corpus import Corpus
from tectum.events.training.hot_pixels import field_mask, find_hot_pixels
from tectum.events.training.scene import framing
from tectum.events.training.scene.clips import Clips
from tectum.events.training.scene.reels import mark_object, read_reels
from tectum.events.training.scene.scenes import Scenes
from tectum.events.training.settings import Settings
from tectum.progress import track
from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.convnet.quantiser import quantise
from tectum.video.descent import descending
from tectum.video.scene.losses import class_loss, detection_loss
from tectum.video.scene.networks import Classifier, event_detector

# What one event in a pixel is worth to the network.
_COUNT_SCALE = 0.5
_SCENES_A_STEP, _CLIPS_A_STEP, _EPOCHS = 32, 64, 30
# The fewest and the most steps. Strangers take longer to learn than boxes do.
_DETECTOR_STEPS, _BOXED_STEPS, _CLASSIFIER_STEPS = (4000, 8000), (2500, 8000), (1500, 8000)
_CALIBRATION_BATCHES = 6
# Where boxes show all that a scene holds, strangers are less to be feared than misses.
_THRESHOLD, _BOXED_THRESHOLD = 0.7, 0.65


def train(corpus: Corpus, boards: Sequence[Board], pinned: Settings, seed: int) -> SceneModel:
    moving = any(take.boxes and np.ptp(take.boxes.t_us) for take in corpus.takes)
    is_clips, classes = not (corpus.continuous or moving), _classes(corpus)
    if is_clips and len(classes) < 2:
        raise TectumError("Short clips train a classifier, which needs two classes. Add another.")
    hot = find_hot_pixels(corpus)

    def stride_for(design: FrameParams) -> int:
        return 0 if is_clips else framing.choose_stride(corpus, design.front)

    def network_for(design: FrameParams, is_slim: bool) -> nn.Module:
        torch.manual_seed(seed)
        if is_clips:
            return Classifier(design.frame_shape, len(classes), is_slim)
        return event_detector(design.frame_shape, len(classes), stride_for(design), is_slim)

    designs = framing.designs(corpus, bool(len(hot)), is_clips, pinned)
    design, module = _first_that_fits(designs, network_for, boards)
    stride, mask = stride_for(design), field_mask(hot, design.front)
    reels = read_reels(corpus.takes, design.front, mask)
    if lost := {take.label for take in corpus.takes} - {reel.label for reel in reels}:
        raise TectumError(f"The filters keep no event of {classes[min(lost)]!r}. Loosen them.")
    params = framing.choose_frames(design, reels, is_clips, pinned)
    front, picked = params.front, dict[str, Any]()
    loss: Callable[..., Any]
    if is_clips:
        # One class and the background can't be mirror images of each other.
        is_one_class = len(classes) == 2 and corpus.background is not None
        picked["symmetric"] = pinned.get("symmetric", is_one_class)
        batch = partial(Clips(reels, params, seed, picked["symmetric"]).batch, _CLIPS_A_STEP)
        loss, threshold = class_loss, 0.0
        steps = int(np.clip(_EPOCHS * len(reels) // _CLIPS_A_STEP, *_CLASSIFIER_STEPS))
    else:
        for reel in reels:
            if reel.boxes is None and reel.label != corpus.background:
                mark_object(reel.marks, front.field, front.detect_window)
        any_way_up = picked["any_way_up"] = pinned.get("any_way_up", False)
        batch = partial(Scenes(reels, classes, params, seed, any_way_up).batch, _SCENES_A_STEP)
        loss = partial(detection_loss, stride=stride)
        frames = sum(int(reel.marks["t_us"][-1]) / front.expiry_us for reel in reels)
        limits = _BOXED_STEPS if corpus.boxed else _DETECTOR_STEPS
        steps = int(np.clip(_EPOCHS * frames / _SCENES_A_STEP, *limits))
        threshold = _BOXED_THRESHOLD if corpus.boxed else _THRESHOLD
    steps, threshold = pinned.get("steps", steps), pinned.get("threshold", threshold)

    with descending(module, steps, _COUNT_SCALE) as descent:
        for _ in track(range(steps), "Training", steps):
            inputs, wanted = batch()
            descent.step(loss(descent.forward(inputs), descent.tensor(wanted)))
    samples = np.concatenate([batch()[0] for _ in range(_CALIBRATION_BATCHES)])
    network = quantise(graph_from_torch(module, params.frame_shape), samples, _COUNT_SCALE)
    picked |= {name: getattr(front, name) for name in FRONT_SETTINGS}
    picked |= {"frame_events": front.detect_window, "frame_us": front.expiry_us}
    picked |= {"slices": params.slices, "steps": steps, "threshold": threshold}
    notes: dict[str, object] = {"task": "classify" if is_clips else "detect", "macs": network.macs}
    notes["picked"] = picked
    return SceneModel(params, classes, network, stride, threshold, mask, notes)


def _classes(corpus: Corpus) -> tuple[str, ...]:
    """A class that is never alone in view has no recording of its own, but its boxes name it."""
    named = {name for take in corpus.takes if take.boxes for name in take.boxes.label.tolist()}
    is_by_boxes = not named.isdisjoint(corpus.classes)
    return *corpus.classes, *sorted(named - {"", *corpus.classes} if is_by_boxes else ())


def _first_that_fits(
    designs: Iterable[FrameParams],
    network_for: Callable[[FrameParams, bool], nn.Module],
    boards: Sequence[Board],
) -> tuple[FrameParams, nn.Module]:
    reasons = []
    for design, is_slim in ((each, is_slim) for each in designs for is_slim in (False, True)):
        try:
            hardware = [fit.hardware_for(design, board) for board in boards]
            graph = graph_from_torch(network_for(design, is_slim), design.frame_shape)
            for params, board in zip(hardware, boards, strict=True):
                fit.latency_cycles(graph, params, board)
        except TectumError as error:
            reasons.append(error)
        else:
            return design, network_for(design, is_slim)
    raise TectumError(f"No design of preset scene fits. {reasons[-1]}")
