"""Prophesee's RAW files, in the encodings EVT2, EVT2.1 and EVT3.

faery reads them too, but stops at an event off the sensor, and hides times that step back.
Events that come before their time or their row is known are dropped, as the vendor's decoder does.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from tectum.errors import TectumError
from tectum.events.formats.prophesee import Header, read_header
from tectum.events.formats.source import OFF_SENSOR, Hints, Source, damaged, records
from tectum.events.stream import EVENT, Sensor

_WORDS: dict[str, np.dtype] = {
    "EVT2": np.dtype("<u4"),
    "EVT2.1": np.dtype("<u8"),
    "EVT3": np.dtype("<u2"),
}
# Word types that no camera sends in each encoding.
_RESERVED = dict.fromkeys(("EVT2", "EVT2.1"), (4, 5, 6, 7, 9, 11, 12)) | {"EVT3": (9, 11, 12, 13)}
_CD_ON, _TIME_HIGH = 1, 8
_ADDR_Y, _ADDR_X, _VECT_BASE_X, _VECT_12, _VECT_8, _TIME_LOW = 0, 2, 3, 4, 5, 6
_UNKNOWN = -1
_LOOKED_AT = 4096
# How far the upper part of the time may step back, over a wrap, without being a leap ahead.
_MAX_STEP_BACK = 16


def probe(path: Path, hints: Hints) -> Source:
    header = read_header(path)
    stated = header.fields.get("format", "").partition(";")[0].upper()
    stated = stated or ("EVT" + header.fields["evt"] if "evt" in header.fields else "")
    stated = stated.removesuffix(".0").replace("EVT21", "EVT2.1")
    order = header.fields.get("endianness")
    if (
        stated in _WORDS
        and order not in (None, "little")
        and (stated, order) != ("EVT2.1", "legacy")
    ):
        stated = f"big-endian {stated}"
    if stated and stated not in _WORDS:
        raise TectumError(
            f"{path} is encoded as {stated:.40}, and Tectum reads {', '.join(_WORDS)}. Record in "
            "one of those, or convert it with metavision_file_to_dat."
        )
    if stated == "EVT2.1":
        return _probe_evt21(path, header, order)
    # Old files don't name their encoding.
    candidates = [stated] if stated else ["EVT2", "EVT3"]
    first = {
        name: np.fromfile(path, _WORDS[name], _LOOKED_AT, offset=header.size) for name in candidates
    }
    fitting = [name for name, words in first.items() if _fits(words, name)]
    if len(fitting) != 1:
        raise TectumError(
            f"{path}: the data from byte {header.size} on is not {stated or 'clearly EVT2 or EVT3'}"
            ". The file is damaged, or its header lacks the right `% evt` line."
        )
    decode = _decode_evt2 if fitting == ["EVT2"] else _decode_evt3
    return Source(f"Prophesee {fitting[0]}", header.sensor, partial(decode, path, header))


def _probe_evt21(path: Path, header: Header, order: str | None) -> Source:
    """`legacy` files have each word's halves the other way round, and the oldest don't say so."""
    words = np.fromfile(path, _WORDS["EVT2.1"], _LOOKED_AT, offset=header.size)
    # A time word has nothing in its lower half.
    times = [
        np.count_nonzero((w >> 60 == _TIME_HIGH) & (w << 32 == 0)) for w in (words, _swapped(words))
    ]
    is_legacy = order == "legacy" if order else bool(times[1] > times[0])
    if not _fits(_swapped(words) if is_legacy else words, "EVT2.1"):
        raise damaged(path, header.size, "the data is not the EVT2.1 that its header states")
    return Source(
        "Prophesee EVT2.1", header.sensor, partial(_decode_evt21, path, header, is_legacy)
    )


def _swapped(words: np.ndarray) -> np.ndarray:
    return words << 32 | words >> 32


def _fits(words: np.ndarray, encoding: str) -> bool:
    kinds = words >> 8 * words.itemsize - 4
    return int(np.isin(kinds, _RESERVED[encoding]).sum()) <= 2 + len(kinds) // 20


def _decode_evt2(path: Path, header: Header, sensor: Sensor | None) -> Iterator[np.ndarray]:
    high = _UNKNOWN
    for words in records(path, header.size, _WORDS["EVT2"]):
        events = np.zeros(len(words), EVENT)
        count, high = _evt2(words, events, header.t0_us, high)
        yield events[:count]


def _decode_evt21(
    path: Path, header: Header, is_legacy: bool, sensor: Sensor | None
) -> Iterator[np.ndarray]:
    high = _UNKNOWN
    for words in records(path, header.size, _WORDS["EVT2.1"]):
        halves = words.view("<u4").reshape(-1, 2)
        heads, masks = halves[:, 1 - is_legacy], halves[:, int(is_legacy)]
        events = np.zeros(int(np.bitwise_count(masks).sum()), EVENT)
        count, high = _evt21(heads, masks, events, header.t0_us, high)
        yield events[:count]


def _decode_evt3(path: Path, header: Header, sensor: Sensor | None) -> Iterator[np.ndarray]:
    return map(Evt3Decoder(header.t0_us), records(path, header.size, _WORDS["EVT3"]))


class Evt3Decoder:
    """One stream of EVT3 words, in pieces of any size."""

    def __init__(self, t0_us: int = 0) -> None:
        self._t0_us, self._state = t0_us, (_UNKNOWN, 0, OFF_SENSOR, OFF_SENSOR, 0)

    def __call__(self, words: np.ndarray) -> np.ndarray:
        kinds = words >> 12
        vectors = np.count_nonzero((kinds == _VECT_12) | (kinds == _VECT_8))
        events = np.zeros(np.count_nonzero(kinds == _ADDR_X) + 12 * vectors, EVENT)
        count, self._state = _evt3(words.astype(np.int32), events, self._t0_us, self._state)
        return events[:count]


@njit(cache=True, inline="always")
def _unwrap(high: int, sent: int, period: int) -> int:
    """The upper part of the time, of which `sent` is the remainder by `period`."""
    if high == _UNKNOWN:
        return sent
    step = sent - (high & period - 1)
    if step < -period // 2:
        step += period
    elif step > period - _MAX_STEP_BACK and high >= period:
        step -= period
    return high + step


@njit(cache=True, inline="always")
def _put(events: np.ndarray, index: int, t_us: int, x: int, y: int, p: int) -> None:
    event = events[np.uint64(index)]
    event.t_us, event.x, event.y, event.p = t_us, x, y, p


@njit(cache=True, nogil=True)
def _evt2(words: np.ndarray, events: np.ndarray, t0_us: int, high: int) -> tuple[int, int]:
    count = 0
    for index in range(len(words)):
        word = np.int64(words[index])
        kind = word >> 28
        if kind <= _CD_ON:
            y = OFF_SENSOR if high == _UNKNOWN else word & 0x7FF
            _put(events, count, t0_us + (high << 6 | word >> 22 & 63), word >> 11 & 0x7FF, y, kind)
            count += 1
        elif kind == _TIME_HIGH:
            high = _unwrap(high, word & 0xFFFFFFF, 1 << 28)
    return count, high


@njit(cache=True, nogil=True)
def _evt21(
    heads: np.ndarray, masks: np.ndarray, events: np.ndarray, t0_us: int, high: int
) -> tuple[int, int]:
    """A head is a word of EVT2. Its mask has a bit for each of the 32 pixels from its x on."""
    count = 0
    for index in range(len(heads)):
        word, mask = np.int64(heads[index]), np.int64(masks[index])
        kind = word >> 28
        if kind <= _CD_ON:
            t_us, x = t0_us + (high << 6 | word >> 22 & 63), word >> 11 & 0x7FF
            y = OFF_SENSOR if high == _UNKNOWN else word & 0x7FF
            while mask:
                _put(events, count, t_us, x + trailing_zeros(mask), y, kind)
                mask &= mask - 1
                count += 1
        elif kind == _TIME_HIGH:
            high = _unwrap(high, word & 0xFFFFFFF, 1 << 28)
    return count, high


@njit(cache=True, nogil=True)
def _evt3(
    words: np.ndarray, events: np.ndarray, t0_us: int, state: tuple[int, int, int, int, int]
) -> tuple[int, tuple[int, int, int, int, int]]:
    high, low, row, base_x, vector_p = state
    count = 0
    for index in range(len(words)):
        kind, value = words[index] >> 12, words[index] & 0xFFF
        t_us, y = t0_us + (high << 12 | low), OFF_SENSOR if high == _UNKNOWN else row
        if kind == _ADDR_X:
            _put(events, count, t_us, value & 0x7FF, y, value >> 11)
            count += 1
        elif kind == _ADDR_Y:
            row = value & 0x7FF
        elif kind == _TIME_LOW:
            low = value
        elif kind == _TIME_HIGH:
            before, high = high, _unwrap(high, value, 1 << 12)
            low = low if high == before else 0
        elif kind == _VECT_BASE_X:
            base_x, vector_p = value & 0x7FF, value >> 11
        elif kind in (_VECT_12, _VECT_8):
            width = 12 if kind == _VECT_12 else 8
            for bit in range(width):
                # Written either way and kept only if the bit is set, which spares a branch.
                _put(events, count, t_us, min(base_x + bit, OFF_SENSOR), y, vector_p)
                count += value >> bit & 1
            base_x += width
    return count, (high, low, row, base_x, vector_p)
