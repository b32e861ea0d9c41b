"""Events as lines of text: CSV, or columns of numbers."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from tectum.events.formats import columns
from tectum.events.formats.source import Hints, NoEvents, Source, checked_sensor, say_cut
from tectum.events.stream import Sensor
from tectum.tables.dialect import Dialect, find_dialect
from tectum.tables.numeric import Block, blocks

_SAMPLE_CHARACTERS = 1 << 14
# A line of its own, Metavision's comment, and faery's column names.
_STATED_SIZES = (
    r"\A(\d+) (\d+)\s*\Z",
    r"geometry:? *(\d+)[x,](\d+)",
    r"x@(\d+)\W+y@(\d+)",
)


def probe(path: Path, hints: Hints) -> Source:
    dialect = find_dialect(path, lambda cells: len(columns.named_roles(cells)) >= 3)
    if not dialect.width:
        raise NoEvents(f"{path} holds no events: no line has t, x, y and p. Name a recording.")
    names = dialect.names or []
    origin = f"{path}, line {len(dialect.preamble) + 1}," if not names else path
    roles, is_guess = columns.find_roles(names, dialect.width, hints.columns, origin)
    sample = next(_blocks(dialect, roles, _SAMPLE_CHARACTERS), None)
    if sample is None:
        raise NoEvents(f"{path} holds no events, only a header. Record or export it again.")
    first = sample.columns()
    if is_guess:
        columns.check_guessed_order(first, path)
    labels = [row[roles["t"]] for row in (names, dialect.units) if roles["t"] < len(row)]
    stated = next(filter(None, map(columns.unit_of, labels)), None)
    unit = columns.find_unit(stated, hints.time_unit, first["t"], first["t"].dtype == float, path)
    return Source("text", _stated_sensor(dialect), partial(_decode, dialect, roles, unit))


def _stated_sensor(dialect: Dialect) -> Sensor | None:
    for pattern in _STATED_SIZES:
        if size := re.search(pattern, "".join(dialect.preamble)):
            return checked_sensor(size[1], size[2], f"The header of {dialect.path}")
    return None


def _blocks(dialect: Dialect, roles: Mapping[str, int], size: int | None = None) -> Iterator[Block]:
    return blocks(
        dialect, roles, "p", lambda line: say_cut(dialect.path, f"line {line}, in mid-row"), size
    )


def _decode(
    dialect: Dialect, roles: Mapping[str, int], unit: columns.TimeUnit, sensor: Sensor | None
) -> Iterator[np.ndarray]:
    for block in _blocks(dialect, roles):
        yield columns.to_events(block.columns(), unit, block.place)
