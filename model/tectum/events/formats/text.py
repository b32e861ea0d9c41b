"""Events as lines of text: CSV, or columns of numbers."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats import columns
from tectum.events.formats.source import Hints, NoEvents, Source, checked_sensor, say_cut
from tectum.events.stream import Sensor
from tectum.files.tables.cells import first_maybe_thousands, may_be_rounded, refuse_rounded
from tectum.files.tables.dialect import Dialect, find_dialect
from tectum.files.tables.numeric import blocks
from tectum.files.tables.rows import Rows
from tectum.threads import THREADS, map_ahead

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
    block = next(_blocks(dialect, _SAMPLE_CHARACTERS), None)
    if block is None:
        raise NoEvents(f"{path} holds no events, only a header. Record or export it again.")
    sample = Rows(dialect, *block)
    first = _numbers(sample, roles)
    if is_guess:
        columns.check_guessed_order(first, path)
    labels = [row[roles["t"]] for row in (names, dialect.units) if roles["t"] < len(row)]
    for label in [] if hints.time_unit else labels:
        columns.check_unit_is_legible(label, path)
    stated = next(filter(None, map(columns.unit_of, labels)), None)
    # Semicolons, or a unit of microseconds, make it likely that 3.811 is 3811.
    is_suspect = stated in ("us", "ns") or (dialect.separator == ";" and not stated)
    if is_suspect and not hints.time_unit and first["t"].dtype == float:
        _refuse_thousands(sample, sample.cells(roles["t"]))
    unit = columns.find_unit(stated, hints.time_unit, first["t"], first["t"].dtype == float, path)
    return Source("text", _stated_sensor(dialect), partial(_decode, dialect, roles, unit))


def _refuse_thousands(sample: Rows, times: list[str]) -> None:
    if (row := first_maybe_thousands(times, ".")) is not None:
        raise TectumError(
            f"{sample.place(row)}: in t = {times[row]}, the point may mark decimals or thousands. "
            "For decimals, add --time-unit. Otherwise save it with no thousands separator."
        )


def _stated_sensor(dialect: Dialect) -> Sensor | None:
    for pattern in _STATED_SIZES:
        if size := re.search(pattern, "".join(dialect.preamble)):
            return checked_sensor(size[1], size[2], f"The header of {dialect.path}")
    return None


def _blocks(dialect: Dialect, size: int | None = None) -> Iterator[tuple[str, int]]:
    return blocks(dialect, lambda line: say_cut(dialect.path, f"line {line}, in mid-row"), size)


def _numbers(rows: Rows, roles: Mapping[str, int]) -> dict[str, np.ndarray]:
    return {role: rows.numbers(column, role, flags=role == "p") for role, column in roles.items()}


def _decode(
    dialect: Dialect, roles: Mapping[str, int], unit: columns.TimeUnit, sensor: Sensor | None
) -> Iterator[np.ndarray]:
    def decode(lines: tuple[str, int]) -> np.ndarray:
        block = Rows(dialect, *lines, numeric=True)
        if may_be_rounded(block.text):
            refuse_rounded(block.cells(roles["t"]), "t", block.place)
        events = columns.to_events(_numbers(block, roles), unit, block.place)
        # Where the time comes last, a row that is cut inside it still has all its columns.
        may_be_cut = roles["t"] == dialect.width - 1 and not block.text.endswith("\n")
        if may_be_cut and len(events) > 1 and events["t_us"][-1] < events["t_us"][-2]:
            say_cut(dialect.path, "its last line, in mid-row")
            events = events[:-1]
        return events

    return map_ahead(decode, _blocks(dialect), THREADS)
