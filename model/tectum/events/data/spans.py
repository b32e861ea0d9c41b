"""Labels of spans of time: `t_start_us,t_end_us,label`, and DVS Gesture's."""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.events.recording import Recording
from tectum.events.stream import Sensor
from tectum.files.splits import read_list
from tectum.files.tables import Table, read_table
from tectum.files.tables.cells import is_number
from tectum.files.tables.reading import dialect_with

_COLUMNS = ("t_start_us", "t_end_us", "label")
_GESTURE_COLUMNS = ("startTime_usec", "endTime_usec", "class")
# Two cells of a header, and no words of a comment.
_HEADER = re.compile(
    rb"(?i)^(?![#%])(?=.*start)(?=.*(end|stop))(?=.*(label|class|[_\W]u?s(ec)?\b))[^:]*$"
)
NAME_FILES = ("label_map_dictionary.json", "gesture_mapping.csv")
# Where each thread has got to in the recording that it last read a span of.
_place = threading.local()


class Span(NamedTuple):
    """From `start_us`, and before `end_us`."""

    start_us: int
    end_us: int
    label: str


def is_span_file(path: Path) -> bool:
    """By its header, since a table of events may have any name."""
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with path.open("rb") as file:
        lines = file.read(2048).replace(b"\0", b"").splitlines()
    return any(map(_HEADER.search, lines))


def read_spans(path: Path) -> list[Span]:
    dialect = dialect_with(path, _COLUMNS + _GESTURE_COLUMNS)
    table = Table(dialect) if dialect.names else read_table(path, _COLUMNS)
    start, end, label = _GESTURE_COLUMNS if _GESTURE_COLUMNS[0] in table else _COLUMNS
    starts, ends, labels = table.integers(start), table.integers(end), table.labels(label)
    if start == _GESTURE_COLUMNS[0] and all(map(is_number, labels)):
        labels = table.integers(label).astype(str).astype(object)
    table.require(starts < ends, "a span must end after it starts")
    table.require(labels != "", f"{label} is empty")
    names = class_names_near(path.parent) if any(map(str.isdecimal, labels)) else {}
    named = (names.get(x, str(x)) for x in labels)
    return sorted(map(Span, starts.tolist(), ends.tolist(), named, strict=True))


def class_names_near(folder: Path) -> dict[str, str]:
    """What the numbers of classes mean, by Prophesee's or DVS Gesture's map here or just above."""
    places = folder, *folder.absolute().parents[:3]
    paths = (place / name for place in places for name in NAME_FILES)
    if (path := next(filter(Path.is_file, paths), None)) is None:
        return {}
    if path.suffix == ".csv":  # A name and its number on each line.
        pairs = (re.fullmatch(r'(.*?)"?\s*[,;\t]\s*"?(\d+)', line) for line in read_list(path))
        return {pair[2]: pair[1].strip() for pair in pairs if pair}
    try:
        return {number: str(name) for number, name in json.loads(path.read_bytes()).items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise TectumError(f'{path} is no map of classes. Write it as in {{"0": "car"}}.') from error


def count_events(recording: Recording, spans: Sequence[Span]) -> np.ndarray:
    edges = np.array([span[:2] for span in spans])
    counts = (np.searchsorted(np.sort(each["t_us"]), edges) for each in recording.chunks())
    return np.diff(sum(counts, 0 * edges))[:, 0]


def during(recording: Recording, span: Span) -> Recording:
    """The part of a recording, as one of its own."""
    return replace(
        recording, source=recording.source._replace(decode=partial(_decode, recording, span))
    )


def _decode(recording: Recording, span: Span, sensor: Sensor | None) -> Iterator[np.ndarray]:
    """Spans that are read in order share one pass over the file, however many there are."""
    before, passed_us, events, chunks = vars(_place).pop("kept", (None, 0, None, None))
    if before is not recording or span.start_us <= passed_us:
        chunks = filter(len, recording.source.decode(sensor))
        passed_us, events = -(2**63), next(chunks, None)
    while events is not None:
        t_us = events["t_us"]
        yield events.compress((span.start_us <= t_us) & (t_us < span.end_us))
        if t_us[-1] >= span.end_us:
            _place.kept = recording, passed_us, events, chunks
            return
        passed_us, events = max(passed_us, t_us.max()), next(chunks, None)
