"""Labelled recordings that a program gives: lists of paths or arrays, and tonic's data sets."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.events.data.dataset import Dataset, open_dataset
from tectum.events.recording import Events, recording_of
from tectum.files.splits import Purpose, renamed

# A folder, recordings whose labels are given apart, or (recording, label) pairs as tonic has them.
Data = str | Path | Sequence[Events] | Sequence[tuple[Events, object]]
ClassLabels = Sequence[object] | np.ndarray


def dataset_of(
    data: Data | Dataset,
    labels: ClassLabels | None,
    part: Purpose,
    classes: Sequence[str] | None = None,
    *,
    rename: Mapping[str, str] | None = None,
    known: Sequence[str] = (),
    **reading: Any,
) -> Dataset:
    """Labels are names, or numbers that index `classes` or the data set's own. Else they sort.

    `reading` is for `open_recording`.
    """
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | PathLike):
        if labels is not None:
            raise TectumError(f"The folders in {data} name its classes. Leave out the labels.")
        return open_dataset(data, part, rename=rename, known=known, **reading)
    sources: list[Any] = []
    if labels is None:
        # A data set may be larger than the memory, so its events are fetched anew on each pass.
        sources = [partial(_pair, data, index, 0) for index in range(len(data))]
        labels = [_pair(data, index, 1) for index in range(len(data))]
        if sources and isinstance(sources[0](), str | PathLike):
            sources = [path() for path in sources]
    sources = sources or list(data)
    if len(labels) != len(sources) or not sources:
        raise TectumError(
            f"There are {len(sources)} recordings and {len(labels)} labels. Give one each."
        )
    if size := getattr(data, "sensor_size", None):
        reading["sensor"] = reading.get("sensor") or size[:2]
    present, indices = np.unique(np.asarray(labels), return_inverse=True)
    listed = classes or getattr(data, "classes", None)
    are_places = (
        listed and present.dtype.kind in "iu" and 0 <= present[0] <= present[-1] < len(listed)
    )
    names = tuple(str(listed[label] if listed and are_places else label) for label in present)
    recordings = [
        recording_of(each, f"Recording {at}", **reading) for at, each in enumerate(sources)
    ]
    new = renamed(names, rename)
    kept = tuple(filter(None, dict.fromkeys(new.values())))
    rows = [row for row, index in enumerate(indices) if new[names[index]]]
    indices = np.array([kept.index(new[names[indices[row]]]) for row in rows])
    return Dataset(
        Path("The data"), kept, [recordings[row] for row in rows], indices, [None] * len(rows)
    )


def _pair(data: Any, index: int, half: int) -> Any:
    if not isinstance(pair := data[index], tuple | list) or len(pair) != 2:
        raise TectumError(
            "The recordings have no labels. Give a list of them, or (events, label) pairs."
        )
    return pair[half]
