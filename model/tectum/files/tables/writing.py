"""CSV output: streaming, atomic, and safe to open in a spreadsheet."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tectum.files.output import atomic_file, growing_file
from tectum.files.tables.cells import guarded
from tectum.threads import THREADS, Ahead

# Other separators too: a spreadsheet set up for them would start a new cell there.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^(#|%|//|```)')


class Labels(NamedTuple):
    """A column of `names[index]`. A negative index leaves the cell empty."""

    indices: np.ndarray
    names: Sequence[str]


Columns = Mapping[str, Any] | np.ndarray


@contextmanager
def write_table(
    path: str | Path, columns: Sequence[str], *, header: bool = True, live: bool = False
) -> Iterator[Callable[[Columns], None]]:
    """Yield a function that appends rows, given as a structured array or as columns by name.

    A column is `Labels`, texts or numbers. NaN leaves a cell empty. A `live` table is in its
    place from the start, and has each row as soon as it is given.
    """
    import pyarrow as pa
    from pyarrow import csv

    def write(rows: Columns) -> None:
        values = [_as_column(rows[name]) for name in columns]
        texts = [name for column in values if isinstance(column, Labels) for name in column.names]
        quoting = "needed" if any(map(_NEEDS_QUOTES.search, texts)) else "none"
        batch = pa.RecordBatch.from_arrays([to_arrow(column) for column in values], list(columns))
        options = csv.WriteOptions(include_header=False, batch_size=8192, quoting_style=quoting)
        file.writelines(ahead.push((batch, options)))
        if live:
            file.writelines(ahead.results())
            file.flush()

    def as_text(job: tuple[Any, Any]) -> Any:
        text = pa.BufferOutputStream()
        csv.write_csv(job[0], text, job[1])
        return text.getvalue()

    with (
        (growing_file if live else atomic_file)(path) as place,
        place.open("wb") as file,
        Ahead(as_text, THREADS) as ahead,
    ):
        if header:
            quoted = ('"' + guarded(name).replace('"', '""') + '"' for name in columns)
            cells = (cell if _NEEDS_QUOTES.search(cell[1:-1]) else cell[1:-1] for cell in quoted)
            file.write(",".join(cells).encode() + b"\n")
            file.flush()
        yield write
        file.writelines(ahead.results())


def _as_column(values: Any) -> Labels | np.ndarray:
    if isinstance(values, Labels):
        return values
    values = np.asarray(values)
    if values.dtype.kind in "biuf":
        return values.view(np.uint8) if values.dtype.kind == "b" else values
    index_of: dict[str, int] = {}
    indices = [index_of.setdefault(str(text), len(index_of)) for text in values]
    return Labels(np.array(indices, np.int32), list(index_of))


def text_array(texts: Sequence[str]) -> Any:
    import pyarrow as pa

    cells = [text.encode(errors="replace") for text in texts]
    ends = np.cumsum([0, *map(len, cells)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(cells), pa.py_buffer(ends), pa.py_buffer(b"".join(cells))
    )


def to_arrow(column: Labels | np.ndarray) -> Any:
    """From buffers, since `pyarrow.array` imports pandas where that is installed."""
    import pyarrow as pa

    if isinstance(column, Labels):
        names = text_array([guarded(name) for name in ("", *column.names)])
        return names.take(to_arrow(np.maximum(np.asarray(column.indices, np.int32) + 1, 0)))
    # Always a copy: the writing thread reads it after the caller has moved on.
    values = column.astype(column.dtype.newbyteorder("="), order="C")
    present = None
    if values.dtype.kind == "f":
        present = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [present, pa.py_buffer(values)])


def as_dicts(rows: Mapping[str, Any], columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    """What `write_table` would write, as a dictionary a row. An empty cell is None."""

    def cells(column: Labels | np.ndarray) -> list[Any]:
        if isinstance(column, Labels):
            return [column.names[at] if at >= 0 else None for at in column.indices.tolist()]
        if column.dtype.kind != "f":
            return column.tolist()
        return [None if math.isnan(x) else int(x) if x % 1 == 0 else x for x in column.tolist()]

    values = [cells(_as_column(rows[name])) for name in columns]
    return (dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True))
