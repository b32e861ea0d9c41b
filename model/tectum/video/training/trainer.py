"""From boxed clips and stills to a model."""

from collections.abc import Mapping
from dataclasses import replace

import torch

from tectum.errors import TectumError
from tectum.progress import say
from tectum.video.classify.chips import CHIP_SCALE, Framing
from tectum.video.classify.head import Head
from tectum.video.classify.network import build_network
from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.convnet.quantiser import quantise
from tectum.video.data.dataset import Clips, Data, open_clips
from tectum.video.model import VideoModel
from tectum.video.trained import TrainedVideoModel
from tectum.video.training.examples import add_candidates, class_names, collect_examples
from tectum.video.training.fit import fit
from tectum.video.training.priors import choose_settings, motion_weight
from tectum.video.training.sampler import Sampler
from tectum.video.training.validation import validated

_STEPS_A_FRAME = 10
_STEPS = (1500, 8000)
_CALIBRATION_CHIPS = 400


def train(
    data: Data | Clips,
    preset: str = "compact",
    steps: int | None = None,
    seed: int = 0,
    *,
    rename: Mapping[str, str] | None = None,
    fps: float | None = None,
) -> TrainedVideoModel:
    """Train on folders of boxed clips or stills. By default `steps` grows with the data."""
    clips, validation = open_clips(data, "train", rename, fps)
    if steps is not None and steps < 1:
        raise TectumError(f"Training can't take {steps} steps. Choose 1 or more.")
    if not 0 <= seed < 2**63:
        raise TectumError(f"The seed is {seed}. Choose one from 0 to 2**63 - 1.")
    classes, framing = class_names(clips), Framing()
    head = Head(1 + len(classes))
    torch.manual_seed(seed)
    module = build_network(preset, head.outputs)
    examples = collect_examples(clips, classes)
    settings = choose_settings(examples)
    add_candidates(examples, clips, settings)
    settings = replace(settings, motion_weight=motion_weight(examples))
    objects = sum(len(example.boxes) for example in examples)
    if steps is None:
        steps = min(max(_STEPS_A_FRAME * len(examples) + objects, _STEPS[0]), _STEPS[1])
    say(f"Training on {objects} boxes in {len(examples)} frames, for {steps} steps.")
    sampler = Sampler(examples, settings, framing, seed)
    fit(module, head, examples, sampler, steps, seed)
    calibration = sampler.lesson(_CALIBRATION_CHIPS).chips
    network = quantise(graph_from_torch(module), calibration, CHIP_SCALE)
    model = VideoModel(classes, settings, framing, head, network, all(c.stills for c in clips))
    return TrainedVideoModel.from_file(validated(model, validation))
