"""The `.bin` files of N-MNIST and N-Caltech101: five bytes an event, and no header."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats.source import Hints, Source, is_disordered, records
from tectum.events.stream import Sensor, make_events

# The last three bytes are the polarity and the time; reading four takes y along.
_RECORD = np.dtype(
    {"names": ["x", "y", "word"], "formats": ["u1", "u1", ">u4"], "offsets": [0, 1, 1]}
)
_OVERFLOW_Y = 240
_OVERFLOW_US = 1 << 13


def probe(path: Path, hints: Hints) -> Source:
    return Source("N-MNIST", None, partial(_decode, path))


def _decode(path: Path, sensor: Sensor | None) -> Iterator[np.ndarray]:
    overflows = 0
    for number, block in enumerate(records(path, 0, _RECORD)):
        word = block["word"].astype(np.uint32)
        events = make_events(word & 0x7FFFFF, block["x"], block["y"], word >> 23 & 1)
        is_overflow = block["y"] == _OVERFLOW_Y
        if overflows or is_overflow.any():
            counts = overflows + np.cumsum(is_overflow)
            overflows = int(counts[-1])
            events["t_us"] += counts * _OVERFLOW_US
            events = events.compress(~is_overflow)
        # Any bytes decode, so only their sense can tell a mislabelled file.
        if number == 0 and (is_disordered(events["t_us"]) or (len(word) > 8 and not word.any())):
            raise TectumError(
                f"{path} is not an N-MNIST or N-Caltech101 recording: from byte 0 on, its times "
                "do not rise. If it has another format, give it that format's extension."
            )
        yield events
