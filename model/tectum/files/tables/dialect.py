"""How a table is laid out: its separator, its header, and where its rows are."""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice, tee
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from tectum.errors import TectumError
from tectum.files.tables.cells import is_number

MAX_LINE = 1 << 16
MAX_PREAMBLE_LINES = 10_000
# A space stands for any run of white space.
_SEPARATORS = "\t;|, "
# What follows the "#" in a cell that a spreadsheet could not compute or show. That is no comment.
CELL_ERROR = r"(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|#+[,;\t])"
COMMENT = rf"[ \t]*(?:#(?!{CELL_ERROR})#*|%+(?!\d)|//|```)"
_COMMENT = re.compile(COMMENT)


class Dialect(NamedTuple):
    """`names` is None without a header, and `width` is 0 with neither a header nor rows.

    `preamble` are the lines above the first row, and `units` any row of them below the header.
    """

    path: Path
    separator: str
    names: list[str] | None
    units: list[str]
    width: int
    preamble: list[str]

    @contextmanager
    def open_rows(self) -> Iterator[TextIO]:
        """The file, at its first row."""
        with _open_text(self.path) as file:
            for _ in self.preamble:
                file.readline()
            yield file


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def _open_text(path: Path) -> Iterator[TextIO]:
    opener: Any = gzip.open if is_gzipped(path) else open
    try:
        # Bytes that are not UTF-8 matter only in cells that are used, and are refused there.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise TectumError(f"{path} can't be unpacked ({error}). Copy it again.") from error


def lines_of(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise TectumError(f"{file.name} is no table: a line has over {MAX_LINE} characters.")
        yield line


def find_dialect(path: Path, is_header: Callable[[list[str]], bool]) -> Dialect:
    """Look for the first row of numbers, and the nearest line above that `is_header` accepts."""
    if not path.is_file():
        raise TectumError(f"{path}: no such file. Name a table.")

    def names_columns(cells: list[str]) -> bool:
        return is_header(cells) and not any(map(is_number, cells))

    preamble: list[str] = []
    header = row = None
    with _open_text(path) as file:
        lines: Iterator[str] = islice(lines_of(file), MAX_PREAMBLE_LINES)
        while line := next(lines, ""):
            if "\0" in line[:8]:
                raise TectumError(
                    f"{path}, line {len(preamble) + 1} is not UTF-8 text. If it is a table, "
                    "save it as CSV in UTF-8."
                )
            if row := _split_so_that(_is_numbers, line):
                if header or is_number(row.cells[0]):
                    break
                # With a header further down, this is a title that has numbers in it.
                lines, ahead = tee(lines)
                if not any(_split_so_that(names_columns, later) for later in islice(ahead, 20)):
                    break
                row = None
            preamble.append(line)
            if names := _split_so_that(names_columns, line):
                header = Dialect(path, names.separator, names.cells, [], 0, preamble.copy())
    if header and (not row or _heads(header, line)):
        return _below_header(header, preamble[len(header.preamble) :])
    if row is None:
        return Dialect(path, ",", None, [], 0, preamble)
    found = _header_above(preamble, len(row.cells), row.separator, names_columns)
    return Dialect(path, row.separator, found, [], len(row.cells), preamble)


class _Split(NamedTuple):
    separator: str
    cells: list[str]


def _split_so_that(is_right: Callable[[list[str]], bool], line: str) -> _Split | None:
    splits = () if _COMMENT.match(line) else (_Split(s, _split(line, s)) for s in _SEPARATORS)
    return next((split for split in splits if is_right(split.cells)), None)


def _heads(header: Dialect, row: str) -> bool:
    """Whether the names go with the row, unlike prose such as "Columns: t x y p"."""
    cells, names = _split(row, header.separator), header.names or []
    is_prose = ":" in names[0] or (header.separator == " " and len(cells) < len(names))
    return _is_numbers(cells) and not is_prose


def _below_header(dialect: Dialect, lines: list[str]) -> Dialect:
    """Pass over a row of units, and rules such as `---`."""
    units: list[str] = []
    for line in lines:
        if not _COMMENT.match(line):
            is_row = any(map(str.isdigit, line)) or line.count('"') % 2
            if is_row or (units and any(map(str.isalpha, line))):
                break
            if any(map(str.isalpha, line)):
                units = _split(line, dialect.separator)
        dialect.preamble.append(line)
    return dialect._replace(units=units, width=len(dialect.names or ()))


def _header_above(
    preamble: list[str], width: int, separator: str, is_header: Callable[[list[str]], bool]
) -> list[str] | None:
    """Column names in a comment such as `# columns: t, x, y, p`, or ones that we don't know."""
    texts = [_COMMENT.sub("", line, 1) for line in reversed(preamble) if line.strip()]
    for text in texts:
        for candidate in _SEPARATORS:
            cells = _split(text.rpartition(":")[2], candidate)
            if len(cells) == width and is_header(cells):
                return cells
    last = _split(texts[0], separator) if texts else []
    return last if len(last) == width else None


def _is_numbers(cells: list[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return numbers >= 3 and 2 * numbers >= sum(map(bool, cells))


def _split(line: str, separator: str) -> list[str]:
    """One line's cells, trimmed, without empty ones at the end."""
    if separator == " ":
        line = re.sub(r"\s([\[(])", r"\1", line.strip()).replace("\t", " ")  # "t [ms]" is one name.
    try:
        reader = csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)
        cells = [cell.strip() for cell in next(reader, [])]
    except csv.Error:
        return []
    while cells and not cells[-1]:
        cells.pop()
    return cells
