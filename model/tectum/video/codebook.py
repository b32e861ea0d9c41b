"""Motion before a fixed camera: the codebook background model of Kim and others (2005)."""

import numba
import numpy as np

_WORDS = 4
# A codeword: its mean colour, its bounds of brightness, how often and when last it was seen,
# and whether it has been accepted as background.
_BLUE, _GREEN, _RED, _DIMMEST, _BRIGHTEST, _HITS, _LAST, _BACKGROUND = range(8)
_MAX_DISTORTION = np.float32(11)
_ALPHA, _BETA = np.float32(0.76), np.float32(1.2)
_NOISE = np.float32(12)  # Widens the bounds, which are ratios and so vanish in the dark.
_FOLLOW = np.float32(0.02)
_CLOCK_MASK = (1 << 24) - 1  # A float32 counts no further.


class Codebook:
    """Marks the pixels that no background codeword explains. Needs no training period.

    A new codeword becomes background once it has been seen for `ABSORB_S`, or for a third of the
    time since the start. It is dropped when its negative run length passes `MAX_RUN_S`, which
    keeps passing objects out; a background codeword is given `FORGET_S`.
    """

    ABSORB_S = 10.0
    MAX_RUN_S = 1.0
    FORGET_S = 30.0
    FLOOD = 0.6  # With more foreground than this, the scene itself has changed.

    def __init__(self, fps: float) -> None:
        self._fps = fps
        self._words = np.empty((0, 0, 8), np.float32)
        self._age = 0

    def reset(self) -> None:
        self._age = 0

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """The foreground of a BGR image, as 0 and 1."""
        pixels = image.reshape(-1, 3)
        if self._age == 0:
            self._words = np.zeros((_WORDS, len(pixels), 8), np.float32)
        max_run = max(self.MAX_RUN_S * self._fps, 2)
        foreground = _update(
            self._words,
            pixels,
            self._age & _CLOCK_MASK,
            min(self.ABSORB_S * self._fps, (self._age + 1) / 3),
            max_run,
            min(self.FORGET_S * self._fps, max(self._age / 2, 2 * max_run)),
        ).reshape(image.shape[:2])
        self._age += 1
        if np.count_nonzero(foreground) > self.FLOOD * foreground.size:
            self.reset()
            foreground[:] = 0
        return foreground


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _update(
    words: np.ndarray, pixels: np.ndarray, now: int, absorb: float, max_run: float, forget: float
) -> np.ndarray:
    foreground = np.empty(len(pixels), np.uint8)
    one = np.float32(1)
    for at in range(len(pixels)):
        blue, green = np.float32(pixels[at, 0]), np.float32(pixels[at, 1])
        red = np.float32(pixels[at, 2])
        squared = blue * blue + green * green + red * red
        brightness = np.sqrt(squared)
        match, weakest, least = -1, 0, np.inf
        for k in range(_WORDS):
            word = words[k, at]
            run = (now - np.int64(word[_LAST])) & _CLOCK_MASK
            if run > (forget if word[_BACKGROUND] else max_run):
                word[_HITS] = 0
            low = _ALPHA * word[_BRIGHTEST] - _NOISE
            high = min(_BETA * word[_BRIGHTEST], word[_DIMMEST] / _ALPHA) + _NOISE
            if word[_HITS] and low <= brightness <= high:
                along = blue * word[_BLUE] + green * word[_GREEN] + red * word[_RED]
                norm = word[_BLUE] ** 2 + word[_GREEN] ** 2 + word[_RED] ** 2
                if (squared - _MAX_DISTORTION**2) * norm <= along * along:
                    match = k
                    break
            if word[_HITS] < least:
                weakest, least = k, word[_HITS]
        if match < 0:
            match = weakest
            words[match, at, _HITS] = 0
        word = words[match, at]
        word[_HITS] += one
        rate = max(one / word[_HITS], _FOLLOW)
        word[_BLUE] += rate * (blue - word[_BLUE])
        word[_GREEN] += rate * (green - word[_GREEN])
        word[_RED] += rate * (red - word[_RED])
        # The bounds close in again, or they would only ever widen as the light drifts.
        word[_DIMMEST] = min(brightness, word[_DIMMEST] + rate * (brightness - word[_DIMMEST]))
        word[_BRIGHTEST] = max(
            brightness, word[_BRIGHTEST] + rate * (brightness - word[_BRIGHTEST])
        )
        word[_LAST] = now
        # Judged anew each time, so that a car in the first frames does not stay background.
        word[_BACKGROUND] = word[_HITS] >= absorb
        foreground[at] = word[_BACKGROUND] == 0
        if match and word[_BACKGROUND]:
            # With the likeliest word in front, most pixels touch one plane of memory.
            for field in range(8):
                word[field], words[0, at, field] = words[0, at, field], word[field]
    return foreground
