"""Prophesee's RAW files, in the encodings EVT2 and EVT3.

faery reads them too, but stops at an event off the sensor, and hides times that step back.
Events that come before their time or their row is known are dropped, as the vendor's decoder does.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numba import njit

from tectum.errors import TectumError
from tectum.events.formats.prophesee import Header, read_header
from tectum.events.formats.source import OFF_SENSOR, Hints, Source, records
from tectum.events.stream import EVENT, Sensor

_WORDS: dict[str, np.dtype] = {"EVT2": np.dtype("<u4"), "EVT3": np.dtype("<u2")}
# Word types that no camera sends in each encoding.
_RESERVED = {"EVT2": (4, 5, 6, 7, 9, 11, 12), "EVT3": (9, 11, 12, 13)}
_CD_ON, _TIME_HIGH = 1, 8
_ADDR_Y, _ADDR_X, _VECT_BASE_X, _VECT_12, _VECT_8, _TIME_LOW = 0, 2, 3, 4, 5, 6
_UNKNOWN = -1
# How far the upper part of the time may step back, over a wrap, without being a leap ahead.
_MAX_STEP_BACK = 16


def probe(path: Path, hints: Hints) -> Source:
    header = read_header(path)
    stated = header.fields.get("format", "").partition(";")[0].upper()
    stated = stated or ("EVT" + header.fields["evt"] if "evt" in header.fields else "")
    stated = stated.removesuffix(".0").replace("EVT21", "EVT2.1")
    if stated and header.fields.get("endianness", "little") != "little" and stated in _WORDS:
        stated = f"big-endian {stated}"
    if stated and stated not in _WORDS:
        raise TectumError(
            f"{path} is encoded as {stated:.40}, and Tectum reads EVT2 and EVT3. Record in one of "
            "those, or convert it with metavision_file_to_dat."
        )
    # Old files don't name their encoding.
    fitting = [name for name in ([stated] if stated else _WORDS) if _fits(path, header, name)]
    if len(fitting) != 1:
        raise TectumError(
            f"{path}: the data from byte {header.size} on is not {stated or 'clearly EVT2 or EVT3'}"
            ". The file is damaged, or its header lacks the right `% evt` line."
        )
    decode = _decode_evt2 if fitting == ["EVT2"] else _decode_evt3
    return Source(f"Prophesee {fitting[0]}", header.sensor, partial(decode, path, header))


def _fits(path: Path, header: Header, encoding: str) -> bool:
    word = _WORDS[encoding]
    kinds = np.fromfile(path, word, 4096, offset=header.size) >> 8 * word.itemsize - 4
    return np.isin(kinds, _RESERVED[encoding]).sum() <= 2 + len(kinds) // 20


def _decode_evt2(path: Path, header: Header, sensor: Sensor | None) -> Iterator[np.ndarray]:
    high = _UNKNOWN
    for words in records(path, header.size, _WORDS["EVT2"]):
        events = np.zeros(len(words), EVENT)
        count, high = _evt2(words, events, header.t0_us, high)
        yield events[:count]


def _decode_evt3(path: Path, header: Header, sensor: Sensor | None) -> Iterator[np.ndarray]:
    state = (_UNKNOWN, 0, OFF_SENSOR, OFF_SENSOR, 0)
    for words in records(path, header.size, _WORDS["EVT3"]):
        kinds = words >> 12
        vectors = np.count_nonzero((kinds == _VECT_12) | (kinds == _VECT_8))
        events = np.zeros(np.count_nonzero(kinds == _ADDR_X) + 12 * vectors, EVENT)
        count, state = _evt3(words.astype(np.int32), events, header.t0_us, state)
        yield events[:count]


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
