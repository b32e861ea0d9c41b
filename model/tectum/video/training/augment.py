"""Changes to a picture that leave its objects' classes as they are."""

from typing import NamedTuple

import cv2
import numpy as np

_TO_YUV = np.array([[0.114, 0.587, 0.299], [0.436, -0.289, -0.147], [-0.1, -0.515, 0.615]])
_FROM_YUV = np.linalg.inv(_TO_YUV)
# Of the chips, this share shows its object as if it had only 10 to 25 pixels.
_DISTANT_SHARE = 0.08


class Variety(NamedTuple):
    """How far augmentation goes."""

    tilt: float  # In radians.
    any_heading: float  # The share of chips that are turned by any angle.
    stretch: float
    wild_colours: float  # The share of chips that take any hue.
    pasted: int  # Objects from elsewhere, in each frame.


# A fixed camera will see its own scene again, and from the same side. A flying one will not.
FIXED = Variety(tilt=0.04, any_heading=0.0, stretch=0.07, wild_colours=0.25, pasted=1)
FLYING = Variety(tilt=0.15, any_heading=0.15, stretch=0.13, wild_colours=0.6, pasted=5)
STILL = Variety(tilt=0.05, any_heading=0.4, stretch=0.07, wild_colours=0.25, pasted=1)


def rotations(radians: np.ndarray) -> np.ndarray:
    cos, sin = np.cos(radians), np.sin(radians)
    return np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)


def poses(rng: np.random.Generator, count: int, variety: Variety) -> np.ndarray:
    """2x2 matrices that mirror, stretch and turn."""
    radians = rng.normal(0, variety.tilt, count)
    radians += rng.uniform(-np.pi, np.pi, count) * (rng.random(count) < variety.any_heading)
    stretch = np.exp(rng.normal(0, variety.stretch, count))
    scales = np.column_stack([stretch * rng.choice([-1, 1], count), 1 / stretch])
    return rotations(radians) * scales[:, None, :]


def colourings(rng: np.random.Generator, wild: np.ndarray) -> np.ndarray:
    """3x4 matrices on BGR. They change the light a little or, where `wild`, take any hue."""
    count, spread = len(wild), np.where(wild, 1, 0.4)
    radians = np.where(wild, rng.uniform(-np.pi, np.pi, count), rng.normal(0, 0.15, count))
    yuv = np.zeros((count, 3, 4))
    yuv[:, 0, 0] = np.exp(spread * rng.normal(0, 0.25, count))
    yuv[:, 0, 3] = 110 * (1 - yuv[:, 0, 0]) + spread * rng.normal(0, 18, count)
    saturation = np.exp(spread * rng.normal(-0.2, 0.5, count))
    yuv[:, 1:, 1:3] = rotations(radians) * saturation[:, None, None]
    yuv[:, 1:, 3] = spread[:, None] * rng.normal(0, 6, (count, 2))
    return _on_bgr(yuv)


def repainting(rng: np.random.Generator) -> np.ndarray:
    """A 3x4 matrix on BGR for one object: another coat of paint, or other clothes."""
    yuv = np.zeros((1, 3, 4))
    yuv[0, 0, 0] = rng.uniform(0.6, 1.4) * (-1 if rng.random() < 0.15 else 1)
    yuv[0, 0, 3] = 110 * (1 - yuv[0, 0, 0]) + rng.normal(0, 20)
    # Colour turns into brightness, so that a red car becomes a white or a black one.
    yuv[0, 0, 1:3] = rng.normal(0, 0.9, 2)
    yuv[0, 1:, 1:3] = rotations(rng.uniform(-np.pi, np.pi, 1)) * rng.uniform(0, 1.1) ** 2
    yuv[0, 1:, 0] = rng.normal(0, 0.06, 2)
    return _on_bgr(yuv)[0]


def _on_bgr(yuv: np.ndarray) -> np.ndarray:
    return _FROM_YUV @ np.dstack([yuv[:, :, :3] @ _TO_YUV, yuv[:, :, 3]])


def degrade(rng: np.random.Generator, cuts: np.ndarray, wild_share: float) -> None:
    """Recolour BGR cuts in place, and blur some as a poorer or more distant camera would."""
    matrices = colourings(rng, rng.random(len(cuts)) < wild_share)
    for cut, matrix, draw in zip(cuts, matrices, rng.random(len(cuts)), strict=True):
        cv2.transform(cut, matrix, cut)
        if draw < 0.15:
            cv2.blur(cut, (5, 5) if draw < 0.05 else (3, 3), cut)
        elif draw > 1 - _DISTANT_SHARE:
            side = int(len(cut) / rng.uniform(2, 5))
            cv2.resize(
                cv2.resize(cut, (side, side), interpolation=cv2.INTER_AREA), cut.shape[:2], cut
            )
