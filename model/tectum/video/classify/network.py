"""The ConvNets, in PyTorch."""

from collections.abc import Callable

from torch import nn

from tectum.errors import TectumError


def _stage(
    inputs: int, maps: int, kernel: int, stride: int = 1, padding: int = 0
) -> list[nn.Module]:
    return [nn.Conv2d(inputs, maps, kernel, stride, padding, bias=False), nn.BatchNorm2d(maps)]


def _neovus(outputs: int) -> nn.Sequential:
    """The paper's first and last stages. The middle one is a reconstruction."""
    return nn.Sequential(
        *_stage(3, 8, 7), nn.Tanh(), nn.MaxPool2d(4),
        *_stage(8, 32, 7), nn.Tanh(), nn.MaxPool2d(2),
        *_stage(32, 128, 7), nn.Tanh(),
        nn.Flatten(), nn.Linear(128, outputs),
    )  # fmt: skip


def _compact(outputs: int) -> nn.Sequential:
    """Deeper than `neovus`, for half of its multiply-adds."""
    return nn.Sequential(
        *_stage(3, 24, 6, stride=4), nn.ReLU(),
        *_stage(24, 32, 3, stride=2), nn.ReLU(),
        *_stage(32, 48, 3, padding=1), nn.ReLU(),
        *_stage(48, 64, 3, stride=2, padding=1), nn.ReLU(),
        *_stage(64, 64, 3), nn.ReLU(),
        *_stage(64, 128, 3), nn.ReLU(),
        nn.Flatten(), nn.Linear(128, outputs),
    )  # fmt: skip


PRESETS: dict[str, Callable[[int], nn.Sequential]] = {"compact": _compact, "neovus": _neovus}


def build_network(preset: str, outputs: int) -> nn.Sequential:
    """An untrained network for 86x86 chips."""
    if preset not in PRESETS:
        raise TectumError(f"There is no preset {preset!r}. Choose one of {', '.join(PRESETS)}.")
    return PRESETS[preset](outputs)
