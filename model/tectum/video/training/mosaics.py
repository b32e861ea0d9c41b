"""What preset `scene` learns from: canvases that are tiled with varied cuts from many frames.

Most of a frame is bare. A canvas has an object or a deceiving patch in nearly every cut, and no
class can be known by the scene around it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tectum.video.attention.retina import ImagePyramid
from tectum.video.classify.chips import sample
from tectum.video.scene.losses import IGNORED, no_objects
from tectum.video.scene.picture import planes_of
from tectum.video.training.augment import Variety, colourings, poses, rotations
from tectum.video.training.clutter import add_clutter
from tectum.video.training.examples import Example
from tectum_firmware.overlap import areas, around, centres, clipped, sizes
from tectum_firmware.video.scene_finder import packed

CANVAS = 320
# A cut's side is the canvas's, or a half or a quarter of it. It has room for so many objects.
_CUTS, _ROOM = (CANVAS // 4, CANVAS // 2, CANVAS), 1.3
_VARIETY = Variety(tilt=0.06, any_heading=0.0, stretch=0.06, wild_colours=0.4, pasted=0)
_OCTAVES, _DISTANT_SHARE, _PLAIN_TO_SEE_PX = 0.4, 0.5, 24
# Large cuts are dear, so that only such shares of each size are made.
_MADE_SHARES = dict(zip(_CUTS, (1, 0.6, 0.25), strict=True))
# What a cut is aimed at: an object, a mistake that mining has found, or else a busy place.
_OBJECT_SHARE, _MISTAKE_SHARE, _MINED_FRAME_SHARE = 0.65, 0.5, 0.25
_LARGER_CUT_SHARE, _VEILED_SHARE, _BLURRED_SHARE = 0.1, 0.15, 0.1
# Cuts without an object may lie any way up, and at any scale.
_WILD_SHARE, _WILD_OCTAVES, _CLUTTERED_SHARE = 0.5, 0.7, 0.35
_HAZY_SHARE, _HAZE_OCTAVES, _MOVED_SHARE = 0.5, (-1.3, 0.5), 0.7
_STILL_SHARE, _SHAKEN_SHARE = 0.03, 0.15
# With less of it in a cut than the first share, an object is none. With the second it is one.
_SHOWN_SHARES = 0.15, 0.5
# Decoding takes longer than cutting, so frames stay for a while.
_HELD_FRAMES, _CUTS_A_FRAME, _HELD_PIXELS = 300, 20, 2**27
_BUSY_PLACES = 16


class _Held(NamedTuple):
    example: Example
    pyramid: ImagePyramid
    motions: np.ndarray
    busy: np.ndarray  # Points where there are edges, or motion.
    scale: float  # From its pixels to the network's.


class _Aim(NamedTuple):
    side: int
    held: _Held
    middle: np.ndarray
    scale: float
    is_wild: bool = False


class Mosaics:
    """`scales` has, for each example, the network's pixels in one of its own."""

    def __init__(self, examples: Sequence[Example], scales: Sequence[float], seed: int) -> None:
        self._examples, self._scales, self._rng = examples, scales, np.random.default_rng(seed)
        # Short clips and rare classes get more than their share, but not an equal one.
        counts = np.bincount(np.concatenate([example.labels for example in examples]))
        self._class_weights = np.maximum(counts, 1) ** -0.5
        clips = np.array([example.clip for example in examples])
        rarest = [self._class_weights[x.labels].max(initial=0) for x in examples]
        weights = np.bincount(clips)[clips] ** -0.3 * np.maximum(rarest, counts.sum() ** -0.5 / 2)
        self._bounds = np.cumsum(weights) / weights.sum()
        pairs = zip(examples, scales, strict=True)
        self._sizes = np.concatenate([sizes(example.boxes) * scale for example, scale in pairs])
        self._smallest = min(np.percentile(self._sizes, 3), _PLAIN_TO_SEE_PX)
        self._mined: list[int] = []
        most = _HELD_PIXELS / np.mean([example.side**2 for example in examples])
        self._held = [self._hold() for _ in range(int(np.clip(most, 8, _HELD_FRAMES)))]
        self._cuts, self._last_level = 0, np.full(3, 128.0)

    def batch(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The network's inputs, and their objects as `detection_loss` takes them."""
        aims, free = [], count * CANVAS**2
        while free:
            aim = self._aim()
            if aim.side**2 <= free and self._rng.random() < _MADE_SHARES[aim.side]:
                aims.append(aim)
                free -= aim.side**2
        images = np.empty((count, CANVAS, CANVAS, 3), np.uint8)
        motions = np.empty((count, CANVAS // 2, CANVAS // 2, 2), np.uint8)
        found: list[list[np.ndarray]] = [[] for _ in images]
        aims.sort(key=lambda aim: -aim.side)
        turns = poses(self._rng, len(aims), _VARIETY)
        paints = colourings(self._rng, self._rng.random(len(aims)) < _VARIETY.wild_colours)
        place = 0
        for aim, turn, paint in zip(aims, turns, paints, strict=True):
            # The largest first, in Z order: so they fill the canvases exactly.
            canvas, quarter, part = place >> 4, place >> 2 & 3, place & 3
            x, y = (_CUTS[0] * (2 * (quarter >> k & 1) + (part >> k & 1)) for k in (0, 1))
            side, half, place = aim.side, aim.side // 2, place + (aim.side // _CUTS[0]) ** 2
            if aim.is_wild:
                turn = turn @ rotations(self._rng.uniform(-np.pi, np.pi, 1))[0]
            rows = _objects(aim, turn)
            image, motion = self._varied(aim, turn, paint, around(rows[:, :2], rows[:, 2:4]))
            images[canvas, y : y + side, x : x + side] = image
            motions[canvas, y // 2 : y // 2 + half, x // 2 : x // 2 + half] = motion
            found[canvas].append(rows + np.array([x, y, 0, 0, 0]))
        tall = (motions ^ 128).reshape(-1, CANVAS // 2, 2)
        planes = planes_of(images.reshape(-1, CANVAS, 3))
        inputs = packed(planes, [tall[..., 0], tall[..., 1]], tall.shape[:2])
        tables = [np.concatenate(each) for each in found]
        objects = no_objects(count, max(*map(len, tables), 1))
        for own, each in zip(objects, tables, strict=True):
            own[: len(each)] = each
        return inputs.reshape(count, CANVAS // 2, CANVAS // 2, -1), objects

    def favour_mistakes(self) -> None:
        """From now on, frames in which mining has found some come up more often."""
        self._mined = [at for at, each in enumerate(self._examples) if len(each.mistakes)]

    def _hold(self) -> _Held:
        number = min(int(np.searchsorted(self._bounds, self._rng.random())), len(self._bounds) - 1)
        if self._mined and self._rng.random() < _MINED_FRAME_SHARE:
            number = self._mined[self._rng.integers(len(self._mined))]
        example = self._examples[number]
        pyramid, motions = ImagePyramid(example.image()), example.motions()
        grey = np.ascontiguousarray(pyramid.level(min(2, pyramid.depth))[..., 1])
        busy = cv2.absdiff(grey, cv2.blur(grey, (3, 3))) + 0.3
        busy += np.abs(cv2.resize(motions[..., 0], grey.shape[::-1]) - 128.0) / 4
        bounds = np.cumsum(busy)
        places = np.searchsorted(bounds, bounds[-1] * self._rng.random(_BUSY_PLACES))
        points = np.column_stack(np.divmod(places, grey.shape[1])[::-1]) + 0.5
        return _Held(
            example, pyramid, motions, points * pyramid.width / grey.shape[1], self._scales[number]
        )

    def _aim(self) -> _Aim:
        rng = self._rng
        self._cuts += 1
        if not self._cuts % _CUTS_A_FRAME:
            self._held[self._cuts // _CUTS_A_FRAME % len(self._held)] = self._hold()
        held, draw = self._held[rng.integers(len(self._held))], rng.random()
        example, scale = held.example, held.scale * 2 ** rng.normal(0, _OCTAVES)
        # Any class may be as far away as the others are, so its size must not give it away.
        usual, is_wild = self._sizes[rng.integers(len(self._sizes))], False
        if len(example.mistakes) and rng.random() < _MISTAKE_SHARE:
            box = example.mistakes[rng.integers(len(example.mistakes))]
        elif len(example.boxes) and draw < _OBJECT_SHARE:
            bounds = np.cumsum(self._class_weights[example.labels])
            box = example.boxes[np.searchsorted(bounds, bounds[-1] * rng.random())]
            if rng.random() < _DISTANT_SHARE:
                scale = min(scale, usual * 2 ** rng.normal(0, _OCTAVES / 2) / max(box[2:]))
            # What is too small to see would teach it to guess.
            scale = max(scale, min(held.scale, self._smallest / max(box[2:])))
        else:
            is_wild = rng.random() < _WILD_SHARE
            scale *= 2 ** rng.normal(0, _WILD_OCTAVES * is_wild)
            sides = np.full(2, usual / scale)
            box = np.append(held.busy[rng.integers(_BUSY_PLACES)] - sides / 2, sides)
        scale = min(scale, CANVAS / max(*box[2:], 1))
        size = max(box[2:]) * scale
        level = sum(_ROOM * size > side for side in _CUTS) + (rng.random() < _LARGER_CUT_SHARE)
        side = _CUTS[min(level, len(_CUTS) - 1)]
        reach = np.maximum(side / scale - box[2:], 0.2 * box[2:]) / 2
        middle = box[:2] + box[2:] / 2 + reach * rng.uniform(-1, 1, 2)
        return _Aim(side, held, middle, scale, is_wild)

    def _varied(
        self, aim: _Aim, turn: np.ndarray, paint: np.ndarray, taken: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A cut's picture and its motions. Its objects' boxes are `taken`."""
        rng, (image, motion) = self._rng, _cut(aim, turn)
        if rng.random() < _VEILED_SHARE:
            # Another scene shows through, so that no object is always before a bare ground.
            held = self._held[rng.integers(len(self._held))]
            other = _Aim(aim.side, held, held.busy[rng.integers(_BUSY_PLACES)], held.scale)
            if not len(_objects(other, turn)):
                veil, share = _cut(other, turn)[0], rng.uniform(0.1, 0.5)
                level = np.mean(cv2.mean(veil)[:3])
                image = cv2.addWeighted(image, 1, veil, share, -share * level)
        if rng.random() < _CLUTTERED_SHARE:
            image = add_clutter(image, taken, rng)
        if rng.random() < _BLURRED_SHARE:
            image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.5, 1.1))
        paint = paint @ self._other_air(image)
        image = cv2.transform(image, paint)
        gains = paint[1, :3].sum() * np.exp(rng.normal(0, 0.2, 2))
        # A parked object has no motion, and nor has a first frame.
        gains *= (rng.random() > _STILL_SHARE) * (rng.random(2) > _STILL_SHARE)
        motion = cv2.transform(motion, np.column_stack([np.diag(gains), 128 * (1 - gains)]))
        return image, self._shaken(image, motion) if rng.random() < _SHAKEN_SHARE else motion

    def _other_air(self, image: np.ndarray) -> np.ndarray:
        """A 4x4 matrix on BGR and 1: more or less haze, and the mean colour of the cut before.

        Else the sky or the ground that a class was filmed against would give it away.
        """
        rng, level = self._rng, np.array(cv2.mean(image)[:3])
        air = np.eye(4)
        if rng.random() < _HAZY_SHARE:
            air[:3] *= 2 ** rng.uniform(*_HAZE_OCTAVES)
        wanted = self._last_level if rng.random() < _MOVED_SHARE else level
        air[:3, 3], self._last_level = wanted - air[0, 0] * level, level
        return air

    def _shaken(self, image: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """As if the camera had moved: a little lately, and further since the background."""
        size, changes = motion.shape[:2], []
        grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), size)
        for spread in np.array([1, 3]) * self._rng.uniform(0.1, 2):
            shift = np.column_stack([np.eye(2), self._rng.normal(0, spread, 2)])
            before = cv2.warpAffine(grey, shift, size, borderMode=cv2.BORDER_REPLICATE)
            changes.append(cv2.subtract(grey, before, dtype=cv2.CV_16S))
        return cv2.addWeighted(motion, 1, cv2.merge(changes), 1.7, 0, dtype=cv2.CV_8U)


def _cut(aim: _Aim, turn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    held, half, steps = aim.held, aim.side // 2, turn / aim.scale
    (image,) = sample(held.pyramid, aim.middle[None], steps[None], aim.side, repeats_edge=True)
    shrink = np.divide(held.motions.shape[1::-1], (held.pyramid.width, held.pyramid.height))
    affine = np.column_stack([2 * steps, aim.middle - steps.sum(axis=1) * (half - 1)])
    affine = affine * shrink[:, None] - (0, 0, 0.5)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return image, cv2.warpAffine(
        held.motions, affine, (half, half), None, flags, cv2.BORDER_REPLICATE
    )


def _objects(aim: _Aim, turn: np.ndarray) -> np.ndarray:
    """Those that show in the cut, as rows of `detection_loss` in its pixels."""
    example = aim.held.example
    boxes = np.concatenate([example.boxes, example.unsure])
    labels = np.append(example.labels - 1, np.full(len(example.unsure), IGNORED))
    to_cut = np.linalg.inv(turn) * aim.scale
    # A turned box is taken to hold an ellipse.
    sides = np.sqrt(np.square(boxes[:, 2:]) @ np.square(to_cut).T)
    whole = around((centres(boxes) - aim.middle) @ to_cut.T + aim.side / 2, sides)
    shown = clipped(whole, aim.side, aim.side)
    shares = areas(shown) / np.maximum(areas(whole), 1e-9)
    is_known = (shares > _SHOWN_SHARES[1]) & (not aim.is_wild)
    rows = np.column_stack([centres(shown), shown[:, 2:], np.where(is_known, labels, IGNORED)])
    return rows[shares > _SHOWN_SHARES[0] * (labels != IGNORED)]
