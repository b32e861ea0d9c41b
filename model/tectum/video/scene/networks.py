"""The networks that look at a whole frame. Their layers fill the accelerator's grid."""

from itertools import pairwise

from torch import Tensor, cat, nn
from torch.nn import functional

from tectum.video.convnet.geometry import Shape
from tectum_firmware.scene.decoding import CENTRE, CLASSES

# The channels at each halving of the frame: as usual, and slim for a board with little memory.
_WIDTHS = (16, 32, 48, 80), (8, 16, 32, 40)
# The pixels of the coarsest map's cells.
_COARSEST = 16
# Few cells hold a centre, so a new network should expect none.
_CENTRE_BIAS = -3.0


def _layer(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Detector(nn.Module):
    """Gives the map that `candidates` reads, with cells of `stride` pixels: 4 or 8.

    Coarse layers see a whole large object, and are added to the finer ones that place it.
    """

    def __init__(self, shape: Shape, classes: int, stride: int, is_slim: bool = False) -> None:
        super().__init__()
        (height, width, channels), (half, fine, middle, coarse) = shape, _WIDTHS[is_slim]
        self.padding = 0, -width % _COARSEST, 0, -height % _COARSEST
        self.levels = nn.ModuleList(
            [
                nn.Sequential(_layer(channels, half, 2, 4), _layer(half, fine, 2)),
                nn.Sequential(_layer(fine, middle, 2), _layer(middle, middle)),
                nn.Sequential(_layer(middle, coarse, 2), *(_layer(coarse, coarse) for _ in "ab")),
            ]
        )
        widths = [coarse, middle, fine][: 2 if stride == 8 else 3]
        self.narrow = nn.ModuleList(_layer(*pair, kernel=1) for pair in pairwise(widths))
        self.mix = nn.ModuleList(_layer(each, each) for each in widths[1:])
        self.head = nn.Conv2d(widths[-1], CLASSES.start + classes, 1)
        self.head.bias.data[CENTRE] = _CENTRE_BIAS

    def forward(self, x: Tensor) -> Tensor:
        maps = [functional.pad(x, self.padding) if any(self.padding) else x]
        for level in self.levels:
            maps.append(level(maps[-1]))
        x = maps.pop()
        for narrow, mix in zip(self.narrow, self.mix, strict=True):
            x = mix(functional.interpolate(narrow(x), scale_factor=2) + maps.pop())
        return self.head(x)


class Classifier(nn.Module):
    """Gives a logit for each class. Small frames are halved fewer times."""

    def __init__(self, shape: Shape, classes: int, is_slim: bool = False) -> None:
        super().__init__()
        (height, width, channels), (half, fine, middle, coarse) = shape, _WIDTHS[is_slim]
        second, last = 2 if max(height, width) > 4 * _COARSEST else 1, 2 * middle
        self.body = nn.Sequential(
            *(_layer(channels, half, 2, 4), _layer(half, fine, second), _layer(fine, middle, 2)),
            *(_layer(middle, middle), _layer(middle, coarse, 2), _layer(coarse, last)),
        )
        self.head = nn.Sequential(nn.Flatten(), nn.Dropout(0.2), nn.Linear(2 * last, classes))

    def forward(self, x: Tensor) -> Tensor:
        x = self.body(x)
        return self.head(cat([x.amax((2, 3), keepdim=True), x.mean((2, 3), keepdim=True)], 1))
