"""The motion input of preset `scene`: how each frame differs from earlier ones."""

from collections import deque

import numpy as np

from tectum_firmware.video.pictures import block_sums

_SPACING_S, _MOST_SPACING = 0.1, 24
# The background steps towards the frame by so many quarters of a grey level, once a spacing.
# It starts faster, so that what stood in the first frame soon fades.
_STEP, _FIRST_STEP = 2, 160


class Motion:
    """Takes the brightness of each frame, all of one size. Call it in order."""

    def __init__(self, fps: float) -> None:
        self._spacing = min(max(round(fps * _SPACING_S), 1), _MOST_SPACING)
        self._earlier: deque[np.ndarray] = deque(maxlen=self._spacing)
        self._frames = 0

    def __call__(self, y: np.ndarray) -> list[np.ndarray]:
        """The change in a tenth of a second, and that from the background.

        Both are at half the width and height, and count halves of a grey level up to 127.
        """
        now = block_sums(y)
        if not self._frames:
            self._background = now.copy()
        changes = [now - (self._earlier or [now])[0], now - self._background]
        self._earlier.append(now)
        self._frames += 1
        if not self._frames % self._spacing:
            # Steps of a limited size find the median, which a passing object hardly moves.
            step = max(_FIRST_STEP * self._spacing // (self._frames + 8 * self._spacing), _STEP)
            self._background += _limited(changes[1], step)
        return [_limited(change >> 1, 127) for change in changes]


def _limited(values: np.ndarray, most: int) -> np.ndarray:
    return values.clip(np.int16(-most), np.int16(most))
