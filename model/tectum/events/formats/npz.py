"""NumPy's `.npz` archives: the arrays t, x, y and p, or one array of events."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats import columns, source
from tectum.events.formats.arrays import ArrayLayout
from tectum.events.formats.npy import read_header
from tectum.events.formats.source import Hints, NoEvents, Source
from tectum.events.stream import Sensor

# An array that is stored column by column can't be streamed.
_MAX_WHOLE_BYTES = 1 << 30


def probe(path: Path, hints: Hints) -> Source:
    with _opened(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        place = {role: names[index] for role, index in columns.named_roles(names).items()}
        if len(place) < len(columns.NAMES):
            whole = [name for name in names if name.lower() in ("events", "event_data", "arr_0")]
            if not (whole := whole or names * (len(names) == 1)):
                held = ", ".join(archive.namelist())
                raise NoEvents(
                    f"{path} is a zip archive with neither the arrays t, x, y and p nor one "
                    f"array of events. It holds: {held:.200}. Unpack it, or save a spreadsheet "
                    "as CSV."
                )
            place = {"": whole[0]}
    first = next(_blocks(path, place), None)
    if first is None:
        raise NoEvents(f"{path} holds no events: its arrays are empty.")
    if "" in place:
        layout = ArrayLayout.of(first, hints, path)
    else:
        layout = ArrayLayout.of_columns(first, place["t"], hints, path)
    return Source("NumPy archive", None, partial(_decode, path, place, layout))


def _decode(
    path: Path, place: Mapping[str, str], layout: ArrayLayout, _: Sensor | None
) -> Iterator[np.ndarray]:
    for number, rows in enumerate(_blocks(path, place)):
        yield layout.events(rows, number * source.BLOCK_RECORDS, path)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        ValueError,
        TypeError,
        SyntaxError,
        TokenError,
        RuntimeError,
        OSError,
    ) as error:
        raise TectumError(f"{path} is damaged or cut short ({error}). Copy it again.") from error


def _blocks(path: Path, place: Mapping[str, str]) -> Iterator[Any]:
    """Blocks of the one array, or of each column by its role."""
    with _opened(path) as archive, ExitStack() as members:
        files = (members.enter_context(archive.open(f"{name}.npy")) for name in place.values())
        for parts in zip(*(_rows(file, path) for file in files), strict=True):
            if len({len(part) for part in parts}) > 1:
                raise ValueError("t, x, y and p differ in length")
            yield parts[0] if "" in place else dict(zip(place, parts, strict=True))


def _rows(file: Any, path: Path) -> Iterator[np.ndarray]:
    shape, is_fortran, dtype = read_header(file, path)
    row_bytes, step = dtype.itemsize * int(np.prod(shape[1:])), source.BLOCK_RECORDS
    if is_fortran and len(shape) > 1:
        if row_bytes * shape[0] > _MAX_WHOLE_BYTES:
            raise TectumError(f"{path} has over 1 GB of events, column by column. Save it as .npy.")
        whole = np.frombuffer(file.read(row_bytes * shape[0]), dtype).reshape(shape, order="F")
        yield from (whole[start : start + step] for start in range(0, len(whole), step))
        return
    for start in range(0, shape[0], step):
        count = min(step, shape[0] - start)
        yield np.frombuffer(file.read(count * row_bytes), dtype).reshape(count, *shape[1:])
    file.read(1)  # Reaching the end checks the CRC.
