"""Published architectures in PyTorch, to test and to time the importer and the accelerator.

ResNet-18 and MobileNetV2 name their layers as timm's checkpoints do, and so can load those. The
YOLOs have the shapes of Ultralytics' smallest models, and never have trained weights.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def _convolution(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1
) -> nn.Module:
    return nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False)


def _named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class _BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = _convolution(outputs, outputs, 3), nn.BatchNorm2d(outputs)
        shortcut = _convolution(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential(*shortcut if stride > 1 else ())

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


def resnet18() -> nn.Module:
    layers = {
        f"layer{number}": nn.Sequential(
            _BasicBlock(inputs, outputs, outputs // inputs), _BasicBlock(outputs, outputs, 1)
        )
        for number, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1)
    }
    stem = {"conv1": _convolution(3, 64, 7, 2), "bn1": nn.BatchNorm2d(64), "act1": nn.ReLU()}
    head = {"pool": nn.AdaptiveAvgPool2d(1), "flat": nn.Flatten(), "fc": nn.Linear(512, 1000)}
    return _named(**stem, maxpool=nn.MaxPool2d(3, 2, 1), **layers, **head)


def _inverted(inputs: int, outputs: int, stride: int, wide: int) -> nn.Module:
    steps = {"conv_pw": _convolution(inputs, wide)} if wide > inputs else {}
    steps["conv_dw"] = _convolution(wide, wide, 3, stride, wide)
    steps["conv_pwl" if wide > inputs else "conv_pw"] = _convolution(wide, outputs)
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for number, (name, step) in enumerate(steps.items(), 1):
        is_last = number == len(steps)
        layers |= {name: step, f"bn{number}": nn.BatchNorm2d(outputs if is_last else wide)}
        layers[f"act{number}"] = nn.Identity() if is_last else nn.ReLU6()
    return (_Residual if inputs == outputs else nn.Sequential)(layers)


def mobilenetv2() -> nn.Module:
    blocks: list[nn.Module] = []
    inputs = 32
    for outputs, count, stride in (
        (16, 1, 1),
        (24, 2, 2),
        (32, 3, 2),
        (64, 4, 2),
        (96, 3, 1),
        (160, 3, 2),
        (320, 1, 1),
    ):
        first = _inverted(inputs, outputs, stride, inputs * (6 if blocks else 1))
        blocks.append(
            nn.Sequential(
                first, *(_inverted(outputs, outputs, 1, 6 * outputs) for _ in range(count - 1))
            )
        )
        inputs = outputs
    stem = {"conv_stem": _convolution(3, 32, 3, 2), "bn1": nn.BatchNorm2d(32), "act1": nn.ReLU6()}
    last = {"conv_head": _convolution(320, 1280), "bn2": nn.BatchNorm2d(1280), "act2": nn.ReLU6()}
    head = {
        "pool": nn.AdaptiveAvgPool2d(1),
        "flat": nn.Flatten(),
        "classifier": nn.Linear(1280, 1000),
    }
    return _named(**stem, blocks=nn.Sequential(*blocks), **last, **head)


def _unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        _convolution(inputs, outputs, kernel, stride), nn.BatchNorm2d(outputs), nn.SiLU()
    )


def _bottlenecks(channels: int, count: int, kernel: int, adds: bool) -> list[nn.Module]:
    kind = _Residual if adds else nn.Sequential
    return [
        kind(_unit(channels, channels, kernel), _unit(channels, channels, 3)) for _ in range(count)
    ]


class _C3(nn.Module):
    def __init__(self, inputs: int, outputs: int, count: int = 1, adds: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.deep = nn.Sequential(_unit(inputs, half), *_bottlenecks(half, count, 1, adds))
        self.shallow, self.last = _unit(inputs, half), _unit(outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.last(torch.cat([self.deep(x), self.shallow(x)], 1))


class _C2f(nn.Module):
    def __init__(self, inputs: int, outputs: int, count: int = 1, adds: bool = False) -> None:
        super().__init__()
        self.first, self.last = _unit(inputs, outputs), _unit((2 + count) * outputs // 2, outputs)
        self.middle = nn.ModuleList(_bottlenecks(outputs // 2, count, 3, adds))

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.first(x).chunk(2, 1))
        for block in self.middle:
            parts.append(block(parts[-1]))
        return self.last(torch.cat(parts, 1))


class _Pyramid(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.last = _unit(channels, channels // 2), _unit(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.last(torch.cat(parts, 1))


class _Yolo(nn.Module):
    """The backbone and the neck, which give maps at strides of 8, 16 and 32."""

    def __init__(
        self, block: Callable[..., nn.Module], stem: int, counts: Sequence[int], narrows: bool
    ) -> None:
        super().__init__()
        widths = 32, 64, 128, 256
        self.stem, self.pyramid = _unit(3, 16, stem, 2), _Pyramid(256)
        self.levels = nn.ModuleList(
            nn.Sequential(_unit(n // 2, n, 3, 2), block(n, n, count, True))
            for n, count in zip(widths, counts, strict=True)
        )
        # What a coarser map is worth to its neighbours, in their own channels.
        share = 1 if narrows else 2
        self.narrow = nn.ModuleList(
            _unit(2 * n, n) if narrows else nn.Identity() for n in (128, 64)
        )
        self.up = nn.ModuleList(block((1 + share) * n, n) for n in (128, 64))
        self.halve = nn.ModuleList(_unit(n, n, 3, 2) for n in (64, 128))
        self.down = nn.ModuleList(block((1 + share) * n, 2 * n) for n in (64, 128))

    def maps(self, x: Tensor) -> list[Tensor]:
        levels, kept = [self.stem(x)], []
        for level in self.levels:
            levels.append(level(levels[-1]))
        x = self.pyramid(levels.pop())
        for narrow, block in zip(self.narrow, self.up, strict=True):
            kept.append(narrow(x))
            x = block(
                torch.cat([functional.interpolate(kept[-1], scale_factor=2), levels.pop()], 1)
            )
        maps = [x]
        for halve, block in zip(self.halve, self.down, strict=True):
            maps.append(block(torch.cat([halve(maps[-1]), kept.pop()], 1)))
        return maps


def _cells(x: Tensor) -> Tensor:
    """The column and the row of each pixel."""
    rows, columns = torch.meshgrid(*(torch.arange(n) for n in x.shape[2:]), indexing="ij")
    return torch.stack([columns, rows], -1).float()


class YoloV5n(_Yolo):
    """Gives (batch, boxes, 5 + classes)."""

    def __init__(self, classes: int = 80) -> None:
        super().__init__(_C3, 6, (1, 2, 3, 1), narrows=True)
        self.heads = nn.ModuleList(nn.Conv2d(n, 3 * (5 + classes), 1) for n in (64, 128, 256))

    def forward(self, x: Tensor) -> Tensor:
        found = []
        for stride, head, level in zip((8, 16, 32), self.heads, self.maps(x), strict=True):
            raw = head(level).unflatten(1, (3, -1)).permute(0, 1, 3, 4, 2).sigmoid()
            anchors = stride * torch.tensor([[1.2, 1.6], [2, 3.8], [4.1, 2.9]])[:, None, None]
            centres, sizes = (
                (2 * raw[..., :2] + _cells(level) - 0.5) * stride,
                (2 * raw[..., 2:4]) ** 2 * anchors,
            )
            found.append(torch.cat([centres, sizes, raw[..., 4:]], -1).flatten(1, 3))
        return torch.cat(found, 1)


class YoloV8n(_Yolo):
    """Gives (batch, 4 + classes, boxes). Each side of a box is a distribution over 16 distances."""

    def __init__(self, classes: int = 80) -> None:
        super().__init__(_C2f, 3, (1, 2, 2, 1), narrows=False)
        self.boxes, self.classes = (
            nn.ModuleList(
                nn.Sequential(
                    _unit(n, width, 3), _unit(width, width, 3), nn.Conv2d(width, outputs, 1)
                )
                for n in (64, 128, 256)
            )
            for width, outputs in ((64, 64), (max(classes, 64), classes))
        )

    def forward(self, x: Tensor) -> Tensor:
        maps = self.maps(x)
        heads = zip(self.boxes, self.classes, maps, strict=True)
        raw = torch.cat([torch.cat([box(m), names(m)], 1).flatten(2) for box, names, m in heads], 2)
        chances = raw[:, :64].unflatten(1, (4, 16)).transpose(1, 2).softmax(1)
        sides = functional.conv2d(chances, torch.arange(16.0).reshape(1, 16, 1, 1))[:, 0]
        cells = torch.cat([_cells(m).flatten(0, 1) for m in maps]).T + 0.5
        strides = torch.cat(
            [torch.ones(m.shape[2] * m.shape[3]) * 8 * 2**n for n, m in enumerate(maps)]
        )
        near, far = sides[:, :2], sides[:, 2:]
        boxes = torch.cat([cells + (far - near) / 2, near + far], 1) * strides
        return torch.cat([boxes, raw[:, 64:].sigmoid()], 1)


def settled(module: nn.Module, inputs: Tensor) -> nn.Module:
    """An untrained `module` whose batch norms suit `inputs`, so that its maps don't die away."""
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        module.train()(inputs)
    return module.eval()
