"""Motion before a fixed camera: the codebook background model of Kim and others (2005)."""

import numba
import numpy as np

_WORDS = 4
# A codeword: its mean colour, its bounds of brightness, how often and when last it was seen,
# and whether it has been accepted as background.
_CODEWORD = np.dtype(
    [(name, "f4") for name in ("blue", "green", "red", "dimmest", "brightest", "hits")]
    + [("last", "i4"), ("background", "?")],
    align=True,
)
_MAX_DISTORTION = np.float32(11)
_ALPHA, _BETA = np.float32(0.76), np.float32(1.2)
_NOISE = np.float32(12)  # Widens the bounds, which are ratios and so vanish in the dark.
_FOLLOW = np.float32(0.02)
_CLOCK_MASK = (1 << 31) - 1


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
        self._words = np.empty((0, 0), _CODEWORD)
        self._age = 0

    def reset(self) -> None:
        self._age = 0

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """The foreground of a BGR image, as 0 and 1."""
        pixels = image.reshape(-1, 3)
        if self._age == 0:
            self._words = np.zeros((_WORDS, len(pixels)), _CODEWORD)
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
    one, spare = np.float32(1), words[0, :1].copy()
    for at in range(len(pixels)):
        blue, green = np.float32(pixels[at, 0]), np.float32(pixels[at, 1])
        red = np.float32(pixels[at, 2])
        squared = blue * blue + green * green + red * red
        brightness = np.sqrt(squared)
        match, weakest, least = -1, 0, np.inf
        for k in range(_WORDS):
            word = words[k, at]
            run = (now - word.last) & _CLOCK_MASK
            if run > (forget if word.background else max_run):
                word.hits = 0
            low = _ALPHA * word.brightest - _NOISE
            high = min(_BETA * word.brightest, word.dimmest / _ALPHA) + _NOISE
            if word.hits and low <= brightness <= high:
                along = blue * word.blue + green * word.green + red * word.red
                norm = word.blue**2 + word.green**2 + word.red**2
                if (squared - _MAX_DISTORTION**2) * norm <= along * along:
                    match = k
                    break
            if word.hits < least:
                weakest, least = k, word.hits
        if match < 0:
            match = weakest
            words[match, at].hits = 0
        word = words[match, at]
        word.hits += one
        rate = max(one / word.hits, _FOLLOW)
        word.blue += rate * (blue - word.blue)
        word.green += rate * (green - word.green)
        word.red += rate * (red - word.red)
        # The bounds close in again, or they would only ever widen as the light drifts.
        word.dimmest = min(brightness, word.dimmest + rate * (brightness - word.dimmest))
        word.brightest = max(brightness, word.brightest + rate * (brightness - word.brightest))
        word.last = now
        # Judged anew each time, so that a car in the first frames does not stay background.
        word.background = word.hits >= absorb
        foreground[at] = not word.background
        if match and word.background:
            # With the likeliest word in front, most pixels touch one plane of memory.
            spare[0] = word
            words[match, at] = words[0, at]
            words[0, at] = spare[0]
    return foreground
