"""The networks that look at a whole frame. Their layers fill the accelerator's grid."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, cat, nn
from torch.nn import functional

from tectum.video.convnet.geometry import Shape
from tectum_firmware.scene.decoding import CENTRE, CLASSES
from tectum_firmware.video.scene_finder import CHANNELS

# The channels at each halving of the frame: as usual, and slim for a board with little memory.
_WIDTHS = (16, 32, 48, 80), (8, 16, 32, 40)
# The channels of each layer of video's detector, level by level. A level begins by halving.
_VIDEO_LEVELS = (32,), (48, 48), (80, 80), (96, 96)
_SMALL_CLIP = 64
# Few cells hold a centre, so a new network should expect none.
_CENTRE_BIAS = -3.0


def _layer(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _level(*widths: int) -> nn.Module:
    pairs = enumerate(pairwise(widths))
    return nn.Sequential(*(_layer(*pair, stride=1 if at else 2) for at, pair in pairs))


def event_detector(shape: Shape, classes: int, stride: int, is_slim: bool = False) -> Detector:
    """For frames of counts, with cells of `stride` pixels: 4 or 8."""
    (height, width, channels), (half, fine, middle, coarse) = shape, _WIDTHS[is_slim]
    first = nn.Sequential(_layer(channels, half, 2, 4), _layer(half, fine, 2))
    levels = [first, _level(fine, middle, middle), _level(middle, coarse, coarse, coarse)]
    padding = 0, -width % 16, 0, -height % 16
    return Detector(levels, [coarse, middle, fine][: 2 if stride == 8 else 3], classes, padding)


def video_detector(classes: int) -> Detector:
    """For what `SceneFinder` makes of a frame."""
    levels = [_level(had[-1], *own) for had, own in pairwise([(CHANNELS,), *_VIDEO_LEVELS])]
    return Detector(levels, [own[-1] for own in _VIDEO_LEVELS[:0:-1]], classes)


class Detector(nn.Module):
    """Gives the map that `candidates` reads.

    Coarse levels see a whole large object, and are added to the finer ones that place it. `widths`
    are the channels of the levels that are so joined, from the last one back.
    """

    def __init__(
        self,
        levels: Sequence[nn.Module],
        widths: Sequence[int],
        classes: int,
        padding: Sequence[int] = (),
    ) -> None:
        super().__init__()
        self.padding, self.levels = padding, nn.ModuleList(levels)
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
        second, last = 2 if max(height, width) > _SMALL_CLIP else 1, 2 * middle
        self.body = nn.Sequential(
            *(_layer(channels, half, 2, 4), _layer(half, fine, second), _layer(fine, middle, 2)),
            *(_layer(middle, middle), _layer(middle, coarse, 2), _layer(coarse, last)),
        )
        self.head = nn.Sequential(nn.Flatten(), nn.Dropout(0.2), nn.Linear(2 * last, classes))

    def forward(self, x: Tensor) -> Tensor:
        x = self.body(x)
        return self.head(cat([x.amax((2, 3), keepdim=True), x.mean((2, 3), keepdim=True)], 1))
