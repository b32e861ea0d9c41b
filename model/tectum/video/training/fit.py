"""Gradient descent on the network, with hard examples mined on the way."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tectum.integers import divide_up
from tectum.progress import track
from tectum.video.classify.chips import CHIP_SCALE, Framing
from tectum.video.classify.classifier import Classifier
from tectum.video.classify.head import Head
from tectum.video.descent import Descent, descending
from tectum.video.training.examples import Example
from tectum.video.training.mining import mine
from tectum.video.training.sampler import Lesson, Sampler
from tectum.video.training.targets import NO_CLASS

BATCH = 128
_LESSON_STEPS = 25
_MINE_AT = (0.15, 0.3, 0.45, 0.6, 0.75)  # Shares of the schedule.
_MINED_SHARE = 0.06  # Chips looked at in each round, over chips trained on.


def fit(
    module: nn.Module,
    head: Head,
    examples: Sequence[Example],
    sampler: Sampler,
    steps: int,
    seed: int,
    is_trained: bool,
) -> None:
    """Train `module` in place, on a GPU if there is one, and leave it on the CPU."""
    lessons = divide_up(steps, _LESSON_STEPS)
    mining, rng = {round(share * lessons) for share in _MINE_AT}, np.random.default_rng(seed)
    # One core cuts the next lesson's chips.
    learning = descending(
        module, lessons * _LESSON_STEPS, CHIP_SCALE, spare_cores=1, is_trained=is_trained
    )
    with learning as descent, ThreadPoolExecutor(1) as cutter:
        classify = Classifier(partial(_infer, descent), head, Framing())
        lesson, coming = None, cutter.submit(sampler.lesson, _LESSON_STEPS * BATCH)
        for number in track(range(lessons), "Training", lessons):
            spent, lesson = lesson, coming.result()
            if number in mining:
                module.eval()
                mine(examples, classify, int(_MINED_SHARE * steps * BATCH), rng)
            coming = cutter.submit(sampler.lesson, _LESSON_STEPS * BATCH, spent)
            module.train()
            for batch in zip(*(np.split(column, _LESSON_STEPS) for column in lesson), strict=True):
                descent.step(_loss(descent, head, Lesson(*batch)))


@torch.no_grad()
def _infer(descent: Descent, chips: np.ndarray) -> np.ndarray:
    # PyTorch prepares its kernels anew for each size of batch, so there are few sizes.
    padded = np.pad(chips, [(0, -len(chips) % 16), (0, 0), (0, 0), (0, 0)])
    return descent.forward(padded)[: len(chips)].cpu().numpy()


def _loss(descent: Descent, head: Head, batch: Lesson) -> torch.Tensor:
    logits, offsets, fits = descent.forward(batch.chips).split([head.logits, 4, 1], dim=1)
    labels, wanted = map(descent.tensor, batch[1:])
    classes = functional.cross_entropy(
        logits, labels, ignore_index=NO_CLASS, reduction="sum", label_smoothing=0.01
    )
    boxed = ~wanted[:, 0].isnan()
    offsets, wanted = offsets[boxed], wanted[boxed]
    errors = functional.smooth_l1_loss(offsets, wanted, reduction="none", beta=0.05)
    boxes = 2 * errors[:, :2].sum() + errors[:, 2:].sum()
    overlaps = functional.binary_cross_entropy_with_logits(
        fits[boxed, 0], _overlaps(offsets.detach(), wanted), reduction="sum"
    )
    return (classes + boxes + overlaps) / len(labels)


def _overlaps(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Intersection over union, row by row, of boxes given as offsets."""
    one, other = first[:, 2:].clamp(max=3).exp(), second[:, 2:].exp()
    spans = (one + other) / 2 - (first[:, :2] - second[:, :2]).abs()
    shared = torch.minimum(spans, torch.minimum(one, other)).clamp(min=0).prod(dim=1)
    return (shared / (one.prod(dim=1) + other.prod(dim=1) - shared)).clamp(max=1)
