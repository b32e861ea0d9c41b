"""What the simulated camera sees: the paper's three objects, a stranger, and the ground."""

from collections.abc import Callable

import cv2
import numpy as np

from tectum.errors import TectumError

TEXELS_PER_M = 80
_GROUND_TEXELS = 800
_SPRITE_TEXELS = 128
_CENTRE = _SPRITE_TEXELS // 2
_CLEAR = 0.0
_DARK, _LIGHT = 0.2, 0.92


def _landing_pad(sprite: np.ndarray) -> None:
    cv2.circle(sprite, (_CENTRE, _CENTRE), 46, _DARK, cv2.FILLED)
    cv2.circle(sprite, (_CENTRE, _CENTRE), 37, _LIGHT, 6)
    for corners in [(-17, -21, -10, 21), (10, -21, 17, 21), (-10, -3, 10, 3)]:
        _rectangle(sprite, corners, _LIGHT)


def _ground_robot(sprite: np.ndarray) -> None:
    _rectangle(sprite, (-42, -17, 42, 17), _LIGHT)
    for x in range(-35, 36, 10):
        for y in (-10, 0, 10):
            cv2.circle(sprite, (_CENTRE + x, _CENTRE + y), 3, _DARK, cv2.FILLED)
    for x in (-30, 0, 30):
        for y in (-27, 27):
            _rectangle(sprite, (x - 11, y - 8, x + 11, y + 8), _DARK)
            for tread in (x - 4, x + 4):
                _rectangle(sprite, (tread - 1, y - 6, tread + 1, y + 6), _LIGHT)


def _drone(sprite: np.ndarray) -> None:
    for x in (-25, 25):
        for y in (-25, 25):
            motor = (_CENTRE + x, _CENTRE + y)
            cv2.line(sprite, (_CENTRE, _CENTRE), motor, _DARK, 4)
            cv2.circle(sprite, motor, 17, _DARK, 2)
            cv2.ellipse(sprite, motor, (14, 2), x + 2 * y, 0, 360, _LIGHT, cv2.FILLED)
            cv2.circle(sprite, motor, 4, _DARK, cv2.FILLED)
    _rectangle(sprite, (-8, -12, 8, 12), _LIGHT)


def _parasol(sprite: np.ndarray) -> None:
    for panel in range(8):
        turns = np.array([panel, panel + 1]) * np.pi / 4
        rim = _CENTRE + 46 * np.column_stack([np.cos(turns), np.sin(turns)])
        corners = np.vstack([rim, (_CENTRE, _CENTRE)]).astype(np.int32)
        cv2.fillConvexPoly(sprite, corners, _LIGHT if panel % 2 else _DARK)


def _rectangle(sprite: np.ndarray, corners: tuple[int, int, int, int], shade: float) -> None:
    left, top, right, bottom = (_CENTRE + corner for corner in corners)
    cv2.rectangle(sprite, (left, top), (right, bottom), shade, cv2.FILLED)


_PAINTERS: dict[str, Callable[[np.ndarray], None]] = {
    "background": lambda sprite: None,
    "drone": _drone,
    "ground_robot": _ground_robot,
    "landing_pad": _landing_pad,
    "parasol": _parasol,
}
LABELS = tuple(_PAINTERS)
# No data set holds the last one, so that it is new to every model.
CLASSES, STRANGER = LABELS[:-1], LABELS[-1]


class Scene:
    """Ground that repeats for ever, with the object `label` centred on (0, 0).

    `seed` draws the stones, planks and cracks, and the object's heading. `ground` holds
    reflectances. `sprite` holds the object's reflectance times its opacity, then its opacity.
    """

    def __init__(self, label: str, seed: int) -> None:
        if label not in LABELS:
            raise TectumError(f"The simulator has no {label!r}. Choose from {', '.join(LABELS)}.")
        random = np.random.default_rng([LABELS.index(label), seed])
        self.label = label
        self.ground = _blurred(_ground(random))

        paint = np.full((_SPRITE_TEXELS, _SPRITE_TEXELS), _CLEAR, np.float32)
        _PAINTERS[label](paint)
        turn = cv2.getRotationMatrix2D((_CENTRE, _CENTRE), random.uniform(0, 360), 1)
        layers = np.dstack([paint, paint != _CLEAR]).astype(np.float32)
        self.sprite = _blurred(cv2.warpAffine(layers, turn, paint.shape))
        opaque = np.argwhere(self.sprite[..., 1] > 0.5)[:, ::-1]
        self.points_m = (opaque - _CENTRE) / TEXELS_PER_M


def _blurred(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), 0.7)


def _ground(random: np.random.Generator) -> np.ndarray:
    size = _GROUND_TEXELS
    ground = np.full((size, size), 0.48, np.float32)
    for _ in range(520):
        place = random.integers(10, size - 10, 2)
        shade = 0.48 * np.exp(random.choice([-1, 1]) * random.uniform(0.45, 0.85))
        kind = random.random()
        if kind < 0.55:
            axes = random.integers(3, 15, 2).tolist()
            cv2.ellipse(ground, place.tolist(), axes, random.uniform(0, 180), 0, 360, shade, -1)
        elif kind < 0.8:
            sides = random.uniform([20, 8], [55, 22]).tolist()
            plank = (place.tolist(), sides, random.uniform(0, 180))
            cv2.fillConvexPoly(ground, cv2.boxPoints(plank).astype(np.int32), shade)
        else:
            crack = place + np.cumsum(random.normal(random.normal(0, 7, 2), 5, (6, 2)), axis=0)
            cv2.polylines(ground, [crack.astype(np.int32)], False, shade, 3)
    return ground
