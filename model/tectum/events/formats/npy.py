"""NumPy's `.npy` files."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy

from tectum.errors import TectumError
from tectum.events.formats import source
from tectum.events.formats.arrays import ArrayLayout
from tectum.events.formats.source import Hints, Source, damaged, say_cut
from tectum.events.stream import Sensor


def read_header(file: Any, path: Path, columns: int = 4) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape with an event a row, whether the array is stored by column, and its type."""
    try:
        is_first = npy.read_magic(file) == (1, 0)
        read = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, is_fortran, dtype = read(file)
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise damaged(path, 0, "its header can't be read") from error
    if dtype.hasobject:
        raise TectumError(f"{path} holds pickled objects, which are unsafe. Save a plain array.")
    if not shape or min(shape) < 1 or not dtype.itemsize:
        raise TectumError(f"{path} holds no events: its array has the shape {shape}.")
    if len(shape) == 2 and shape[0] == columns == 4 < shape[1]:
        return shape[::-1], not is_fortran, dtype  # A row each for t, x, y and p.
    return (shape[:1], False, dtype) if shape[1:] == (1,) else (shape, is_fortran, dtype)


def probe(path: Path, hints: Hints) -> Source:
    with path.open("rb") as file:
        shape, is_fortran, dtype = read_header(file, path, len(hints.columns or "txyp"))
        offset = file.tell()
    size = path.stat().st_size
    rows = (size - offset) // (dtype.itemsize * math.prod(shape[1:]))
    if rows < shape[0]:
        if not rows or (is_fortran and len(shape) > 1):
            raise damaged(path, size, "it ends there, before any whole event")
        say_cut(path, f"byte {size}, after {rows} of {shape[0]} events")
        shape = (rows, *shape[1:])
    mapped = partial(
        np.memmap[Any, Any], path, dtype, "r", offset, shape, "F" if is_fortran else "C"
    )
    layout = ArrayLayout.of(np.asarray(mapped()), hints, path)
    return Source("NumPy", None, partial(_decode, path, mapped, shape[0], layout))


def _decode(
    path: Path,
    mapped: Callable[[], np.ndarray],
    count: int,
    layout: ArrayLayout,
    sensor: Sensor | None,
) -> Iterator[np.ndarray]:
    for start in range(0, count, source.BLOCK_RECORDS):
        # Mapped anew for each block, so that the pages read so far don't stay resident.
        rows = np.asarray(mapped())[start : start + source.BLOCK_RECORDS]
        yield layout.events(rows, start, path)
