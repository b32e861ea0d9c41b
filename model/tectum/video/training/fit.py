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
) -> None:
    """Train `module` in place, on a GPU if there is one, and leave it on the CPU."""
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    module.to(device, memory_format=torch.channels_last)
    lessons = divide_up(steps, _LESSON_STEPS)
    optimiser = torch.optim.AdamW(module.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-3, lessons * _LESSON_STEPS, pct_start=0.15
    )
    classify = Classifier(partial(_infer, module, device), head, Framing())
    mining = {round(share * lessons) for share in _MINE_AT}
    rng, threads = np.random.default_rng(seed), torch.get_num_threads()
    torch.set_num_threads(max(threads - 1, 1))  # One core cuts the next lesson's chips.
    with ThreadPoolExecutor(1) as cutter:
        lesson, coming = None, cutter.submit(sampler.lesson, _LESSON_STEPS * BATCH)
        for number in track(range(lessons), "Training", lessons):
            spent, lesson = lesson, coming.result()
            if number in mining:
                mine(examples, classify, int(_MINED_SHARE * steps * BATCH), rng)
            coming = cutter.submit(sampler.lesson, _LESSON_STEPS * BATCH, spent)
            module.train()
            for batch in zip(*(np.split(column, _LESSON_STEPS) for column in lesson), strict=True):
                optimiser.zero_grad()
                _loss(module, device, head, Lesson(*batch)).backward()
                optimiser.step()
                schedule.step()
    torch.set_num_threads(threads)
    module.eval().to("cpu", memory_format=torch.contiguous_format)


def _forward(module: nn.Module, device: torch.device, chips: np.ndarray) -> torch.Tensor:
    # Without hardware for it, bfloat16 is slower than float32.
    halved = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    inputs = torch.from_numpy(chips).to(device).permute(0, 3, 1, 2)
    inputs = inputs.to(torch.bfloat16 if halved else torch.float32).mul_(CHIP_SCALE)
    with torch.autocast("cpu", torch.bfloat16, enabled=halved):
        return module(inputs).float()


@torch.no_grad()
def _infer(module: nn.Module, device: torch.device, chips: np.ndarray) -> np.ndarray:
    # PyTorch prepares its kernels anew for each size of batch, so there are few sizes.
    padded = np.pad(chips, [(0, -len(chips) % 16), (0, 0), (0, 0), (0, 0)])
    return _forward(module.eval(), device, padded)[: len(chips)].cpu().numpy()


def _loss(module: nn.Module, device: torch.device, head: Head, batch: Lesson) -> torch.Tensor:
    logits, offsets, fits = _forward(module, device, batch.chips).split([head.logits, 4, 1], dim=1)
    labels, wanted = (torch.from_numpy(column).to(device) for column in batch[1:])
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
