"""HDF5: a group with the arrays t, x, y and p, as DSEC has, or one array of events."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  Registers Blosc, with which DSEC is compressed.
import numpy as np

from tectum.errors import TectumError
from tectum.events.formats import columns, source
from tectum.events.formats.arrays import SAMPLE_ROWS, ArrayLayout
from tectum.events.formats.source import Hints, Source, checked_sensor
from tectum.events.stream import Sensor
from tectum.progress import say_once

# Enough to keep the compressed chunk that a block ends in, so that none is unpacked twice.
_CACHE_BYTES = 32 << 20

# The name of one array of events, or that of each of t, x, y and p.
_Place = str | Mapping[str, str]


def probe(path: Path, hints: Hints) -> Source:
    with _opened(path) as file:
        place = _find_events(file, path)
        arrays = _arrays(file, place)
        for array in arrays:
            _check_stored(array, len(arrays[0]), path)
        first = _rows(place, arrays, 0, SAMPLE_ROWS)
        if isinstance(place, str):
            layout = ArrayLayout.of(first, hints, path)
        else:
            layout = ArrayLayout.of_columns(first, place["t"], hints, path)
        offset_us = np.int64(file["t_offset"][()].item() if "t_offset" in file else 0)
        sensor = _stated_sensor(arrays[0], path)
    return Source("HDF5", sensor, partial(_decode, path, place, layout, offset_us))


def _stated_sensor(item: Any, path: Path) -> Sensor | None:
    """The size that is stated nearest to the events.

    `sensor_resolution` is not trusted: its writers put either side first, and some a pixel too few.
    """
    attributes, group = item.attrs, item if isinstance(item, h5py.Group) else {}
    if "width" in attributes and "height" in attributes:
        sides = [np.ravel(attributes[side])[0] for side in ("width", "height")]
    elif "geometry" in attributes:  # Metavision
        sides = np.ravel(attributes["geometry"]).astype(str)[0].split("x")
    elif "calib/resolution" in group:  # M3ED
        sides = list(group["calib/resolution"][:2])
    else:
        return None if item.name == "/" else _stated_sensor(item.parent, path)
    width, height = map(int, sides)
    return checked_sensor(width, height, path)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with _open(path) as file:
            yield file
    except (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError) as error:
        raise TectumError(
            f"{path} is not HDF5, or is damaged or cut short ({error}). Copy it again."
        ) from error


def _open(path: Path) -> Any:
    """HDF5 refuses to open a file twice with different settings, so one that is open is shared."""
    for other in h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_FILE):
        if (name := Path(os.fsdecode(other.name))).is_file() and name.samefile(path):
            return h5py.File(other.reopen())
    # Without a lock, so that a file on a read-only share opens too.
    return h5py.File(path, "r", rdcc_nbytes=_CACHE_BYTES, locking=False)


def _find_events(file: Any, path: Path) -> _Place:
    found: list[_Place] = []

    def visit(_: str, item: Any) -> None:
        if isinstance(item, h5py.Group):
            names = [name for name in item if isinstance(name, str)]
            roles = columns.named_roles(names)
            place = {role: f"{item.name}/{names[index]}" for role, index in roles.items()}
            if len(place) == 4 and all(getattr(file[name], "shape", ()) for name in place.values()):
                found.append(place)
        elif isinstance(item, h5py.Dataset) and item.shape:
            fields = item.dtype.names or ()
            if len(columns.named_roles(fields)) == 4 or (
                item.ndim == 2 and re.search(r"/(dvs_?)?events?(_data)?$", item.name, re.I)
            ):
                found.append(item.name)

    visit("/", file)
    file.visititems(visit)
    if not found:
        raise TectumError(
            f"{path} has no group with the arrays t, x, y and p, and no array of events. "
            f"It holds: {', '.join(map(str, file)):.200}."
        )
    if len(found) > 1:
        first = _arrays(file, found[0])[0].parent.name
        say_once(f"{path} has {len(found)} sets of events. Using the first, in {first}.")
    return found[0]


def _arrays(file: Any, place: _Place) -> list[Any]:
    return [file[name] for name in ([place] if isinstance(place, str) else place.values())]


def _rows(place: _Place, arrays: list[Any], start: int, count: int) -> Any:
    rows = slice(start, start + count)
    if not isinstance(place, str):
        # Some writers give each column the shape (events, 1).
        columns = (each[rows, 0] if each.shape[1:] == (1,) else each[rows] for each in arrays)
        return dict(zip(place, columns, strict=True))
    is_transposed = arrays[0].ndim == 2 and len(arrays[0]) == 4 < arrays[0].shape[1]
    return arrays[0][:, rows].T if is_transposed else arrays[0][rows]


def _check_stored(array: Any, length: int, path: Path) -> None:
    """HDF5 would give zeros, without end, for values that an array claims and never stored."""
    if len(array) != length:
        raise TectumError(
            f"{path}: {array.name} has {len(array)} values for {length} times. Export it again."
        )
    if array.chunks:
        stored = array.id.get_num_chunks() * int(np.prod(array.chunks))
    else:
        stored = array.id.get_storage_size() // array.dtype.itemsize
    if stored < array.size and not array.is_virtual:
        raise TectumError(f"{path}: {array.name} was never written in full. Export it again.")
    settings = array.id.get_create_plist()
    for index in range(settings.get_nfilters()):
        number, _, _, name = settings.get_filter(index)
        if not h5py.h5z.filter_avail(number):
            raise TectumError(
                f"{path} is compressed with filter {number} ({name.decode('latin-1'):.60}), which "
                "Tectum can't decode. For Prophesee's ECF, use the RAW file, or export it as DAT."
            )


def _decode(
    path: Path, place: _Place, layout: ArrayLayout, offset_us: np.int64, sensor: Sensor | None
) -> Iterator[np.ndarray]:
    with _opened(path) as file:
        arrays = _arrays(file, place)
        for start in range(0, max(arrays[0].shape), source.BLOCK_RECORDS):
            events = layout.events(_rows(place, arrays, start, source.BLOCK_RECORDS), start, path)
            events["t_us"] += offset_us
            yield events
