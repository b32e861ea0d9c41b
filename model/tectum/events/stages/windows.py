"""Detection windows and their expiry: when the engine reports, and when it starts afresh."""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64

from tectum.events.answers import Fate
from tectum.events.params import EventParams

_FILLED, _START_US, _IS_RUNNING = range(3)


class Endings(NamedTuple):
    """The windows that end within some input rows. Each gives a report."""

    rows: np.ndarray  # the row that ends it
    kept: np.ndarray  # how many of the rows' kept events lie before its end
    expired: np.ndarray  # whether it ran out of time before it was full

    def runs(self, kept: np.ndarray) -> list[np.ndarray]:
        """`kept`, cut at each expiry. The engine restarts between one run and the next."""
        return np.split(kept, self.kept[self.expired])


class Windows:
    """A window ends with its `params.detect_window`th kept event, and the next starts at that time.

    It expires just before a row whose time is more than `params.expiry_us` from its start: later,
    or earlier, as when the camera's clock is reset. The next then starts with its first kept event.
    """

    def __init__(self, params: EventParams) -> None:
        self._params = params
        self._state = np.zeros(3, np.int64)

    def __call__(self, t_us: np.ndarray, fates: np.ndarray) -> Endings:
        params, endings = self._params, np.empty((len(t_us), 3), np.int32)
        count = _schedule(t_us, fates, params.detect_window, params.expiry_us, self._state, endings)
        rows, kept, expired = endings[:count].T.astype(np.int64)
        return Endings(rows, kept, expired == 1)


@njit(cache=True, nogil=True)
def _schedule(
    t_us: np.ndarray,
    fates: np.ndarray,
    window: int,
    expiry_us: int,
    state: np.ndarray,
    endings: np.ndarray,
) -> int:
    filled, start_us, is_running = state[_FILLED], state[_START_US], state[_IS_RUNNING]
    count = kept = 0
    for i in range(uint64(len(t_us))):
        is_kept = fates[i] == Fate.KEPT
        if expiry_us and is_running:
            # Times wrap at 32 bits, as in the hardware.
            age_us = t_us[i] - start_us
            if np.int32((expiry_us - age_us) | (expiry_us + age_us)) < 0:
                endings[count] = np.int64(i), kept, 1
                count += 1
                filled = is_running = 0
        if not is_running:
            start_us, is_running = t_us[i], is_kept
        kept += is_kept
        filled += is_kept
        if filled == window:
            endings[count] = np.int64(i), kept, 0
            count += 1
            filled, start_us = 0, t_us[i]
    state[_FILLED], state[_START_US], state[_IS_RUNNING] = filled, start_us, is_running
    return count
