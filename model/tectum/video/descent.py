"""Gradient descent as all our networks take it: on a GPU if there is one, and else in bfloat16."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

_RATE, _TUNING_RATE = 6e-3, 1.5e-3


def is_quick() -> bool:
    """Whether there is a GPU, or hardware for bfloat16. Without, a step takes twice as long."""
    return torch.accelerator.is_available() or bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Descent:
    """AdamW on a one-cycle schedule. Inputs are int8 or uint8 with channels last, times `scale`."""

    def __init__(self, module: nn.Module, steps: int, scale: float, rate: float) -> None:
        found = torch.accelerator.current_accelerator(check_available=True)
        self.device, self._module, self._scale = found or torch.device("cpu"), module, scale
        module.to(self.device, memory_format=torch.channels_last)
        self._optimiser = torch.optim.AdamW(module.parameters(), weight_decay=0.05, fused=True)
        self._schedule = torch.optim.lr_scheduler.OneCycleLR(
            self._optimiser, rate, max(steps, 20), pct_start=0.15
        )
        # Without hardware for it, bfloat16 is slower than float32.
        self._is_halved = not found and is_quick()

    def tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).to(self.device)

    def forward(self, inputs: np.ndarray) -> torch.Tensor:
        floats = self.tensor(inputs).permute(0, 3, 1, 2)
        floats = floats.to(torch.bfloat16 if self._is_halved else torch.float32).mul_(self._scale)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._is_halved):
            return self._module(floats).float()

    def step(self, loss: torch.Tensor) -> None:
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        self._schedule.step()


@contextmanager
def descending(
    module: nn.Module, steps: int, scale: float, spare_cores: int = 0, is_trained: bool = False
) -> Iterator[Descent]:
    """Train `module` in place. It ends on the CPU, in evaluation mode.

    One that `is_trained` already takes smaller steps, so that it keeps what it knows.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(max(threads - spare_cores, 1))
    try:
        yield Descent(module.train(), steps, scale, _TUNING_RATE if is_trained else _RATE)
    finally:
        torch.set_num_threads(threads)
        module.eval().to("cpu", memory_format=torch.contiguous_format)
