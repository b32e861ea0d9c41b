"""The form pathway: targeted contrast enhancement and spectral-residual saliency."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from tectum.video.attention.regions import find_regions
from tectum.video.attention.retina import ImagePyramid
from tectum.video.settings import Colour, DetectorSettings
from tectum_firmware.overlap import around, centres, sizes

# The spectral residual answers best to objects about this many pixels long.
OBJECT_PIXELS = 7.0
_BETA = 8.0
_SMALLEST_MAP = 20


class Salient(NamedTuple):
    """The regions of one saliency map. Channel 0 is intensity; scale 0 is the finest."""

    boxes: np.ndarray
    scores: np.ndarray
    channel: int
    scale: int


def contrast_enhanced(image: np.ndarray, colour: Colour, beta: float = _BETA) -> np.ndarray:
    """exp(-beta * squared distance to `colour`), with colours from 0 to 1."""
    table = np.square(np.arange(256)[:, None, None] / 255 - colour).astype(np.float32)
    return cv2.exp(cv2.transform(cv2.LUT(image, table), np.full((1, 3), -beta, np.float32)))


def spectral_residual(channel: np.ndarray) -> np.ndarray:
    """Saliency after Hou and Zhang (2007), in units of its own mean."""
    spectrum = cv2.dft(channel, flags=cv2.DFT_COMPLEX_OUTPUT)
    # The constant keeps empty parts of the spectrum, which hold only noise, from being raised.
    amplitude = np.abs(spectrum.view(np.complex64)[..., 0]) + np.float32(2e-3 * channel.size**0.5)
    # Dividing by the smoothed amplitude leaves the log amplitude's high pass, and the phase.
    spectrum.view(np.complex64)[..., 0] *= cv2.exp(-cv2.blur(cv2.log(amplitude), (3, 3)))
    residual = cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
    saliency = cv2.GaussianBlur(residual * residual, (7, 7), 1.5)
    # The transform wraps round, so the frame's own edge looks like an object's.
    saliency[:2], saliency[-2:], saliency[:, :2], saliency[:, -2:] = 0, 0, 0, 0
    return saliency / max(cv2.mean(saliency)[0], 0.02 / channel.size)


def map_sides(settings: DetectorSettings, finest: float) -> list[float]:
    """The pyramid's scales: an octave apart, over the sizes that objects have."""
    sides = [max(min(OBJECT_PIXELS / (1.5 * settings.min_size), finest), _SMALLEST_MAP)]
    while sides[-1] / 2 >= max(OBJECT_PIXELS / settings.max_size, _SMALLEST_MAP):
        sides.append(sides[-1] / 2)
    return sides


def salient_regions(
    pyramid: ImagePyramid, adapted: np.ndarray, settings: DetectorSettings, finest: float
) -> Iterator[Salient]:
    """The regions of each channel at each scale. `adapted` is the light-adapted, shrunk frame."""
    source = ImagePyramid(adapted)
    for scale, side in enumerate(map_sides(settings, finest)):
        image = source.shrunk(side)
        channels = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) * np.float32(1 / 255)]
        channels += [contrast_enhanced(image, colour) for colour in settings.target_colours]
        for number, channel in enumerate(channels):
            found = find_regions(spectral_residual(channel), floor=1.5, share=0.4)
            # A peak marks where an object is better than how far it reaches.
            grown = np.maximum(OBJECT_PIXELS / sizes(found.boxes), 1)[:, None]
            boxes = around(centres(found.boxes), found.boxes[:, 2:] * grown)
            yield Salient(pyramid.to_frame(boxes, image), np.log(found.peaks), number, scale)
