"""A table of labels, read whole."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.files.tables.cells import first_maybe_thousands, is_number, refuse_rounded, text_of
from tectum.files.tables.dialect import Dialect, find_dialect, is_gzipped, lines_of
from tectum.progress import say

MAX_BYTES = 128 << 20
# Far beyond any picture, and small enough that areas and sums stay exact.
MAX_PIXELS = 1e7
_WIDEST = 1 << 14
# The columns whose numbers are no pixels.
_COUNTS = ("tus", "frame", "id", "track")
_NAMES = ("label", "image", "version")
_SYNONYMS = {
    "width": "w",
    "height": "h",
    "class": "label",
    "confidence": "score",
    "filename": "image",
}


def column_key(name: str) -> str:
    """A column's name without its case, spacing, punctuation and a unit of pixels."""
    key = re.sub(r"[\[(](px|pixels?)[\])]|[\W_]", "", name.casefold().replace("μ", "u"))
    return _SYNONYMS.get(key, key)


def check_size(path: Path, limit: int = MAX_BYTES) -> None:
    if is_gzipped(path):  # Its size would say nothing.
        raise TectumError(f"{path} is compressed, which labels may not be. Unpack it.")
    if path.stat().st_size > limit:
        raise TectumError(f"{path} is over {limit >> 20} MB, the limit for labels. Split it.")


class Table:
    """Columns by name. Every fault is reported with its line."""

    def __init__(self, dialect: Dialect, names: Sequence[str] | None = None) -> None:
        """`names` are for a table that has no header."""
        from tectum.files.tables.rows import Rows  # Arrow is slow to import

        self.path = dialect.path
        self._names = list(names or dialect.names or ())[: dialect.width]
        self._keys = [column_key(name) for name in self._names]
        check_size(self.path)
        with dialect.open_rows() as file:
            self._rows = Rows(dialect, "".join(lines_of(file)), len(dialect.preamble) + 1)
        self.place = self._rows.place

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._keys

    def require(self, is_good: np.ndarray | np.bool_, rule: str) -> None:
        if not is_good.all():
            raise TectumError(f"{self.place(int(np.argmin(is_good)))}: {rule}. Correct the row.")

    def numbers(self, name: str, default: float | None = None) -> np.ndarray:
        """With a `default`, the column and any of its cells may be missing."""
        return self._numbers(name, default).astype(float)

    def integers(self, name: str, default: int | None = None) -> np.ndarray:
        values = self._numbers(name, default)
        if values.dtype.kind == "f":
            refuse_rounded(self._cells(name, ""), name, self.place)
            self._refuse_thousands(name)
            is_whole = (values == np.rint(values)) & (np.abs(values) < 1 << 53)
            self.require(is_whole, f"{name} must be a whole number")
        return values.astype(np.int64)

    def flags(self, name: str) -> np.ndarray:
        return self._numbers(name, 0, flags=True) != 0

    def boxes(self, names: Sequence[str] = "xywh") -> np.ndarray:
        """Four columns that are a position and a size."""
        xywh = np.stack([self.pixels(name) for name in names], axis=1)
        self.require((xywh[:, 2:] >= 0).all(axis=1), "a box can't have a negative width or height")
        return xywh

    def pixels(self, name: str) -> np.ndarray:
        if (values := self._numbers(name, None)).dtype.kind == "f":
            self._refuse_thousands(name)
        values = values.astype(float)
        self.require(np.abs(values) < MAX_PIXELS, f"{name} lies beyond any picture")
        return values

    def texts(self, name: str, default: str | None = None) -> np.ndarray:
        cells = self._cells(name, default)
        meanings = {cell: text_of(cell) for cell in set(cells)}
        for cell, text in meanings.items():
            if "\N{REPLACEMENT CHARACTER}" in text:
                raise TectumError(
                    f"{self.place(cells.index(cell))}: {name} is not UTF-8 text. "
                    "Save the table as CSV in UTF-8."
                )
        # As objects, so that one long text does not widen every row.
        return np.array([meanings[cell] for cell in cells], object)

    def labels(self, name: str, default: str | None = None) -> np.ndarray:
        """Texts that name classes. Spellings that look like one class are pointed out."""
        labels = self.texts(name, default)
        spellings: dict[str, str] = {}
        for label in dict.fromkeys(labels):
            plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if (other := spellings.setdefault(plain, label)) != label:
                say(
                    f"{self.place(list(labels).index(label))}: the labels {label!r} and {other!r} "
                    "count as two classes. If they are one, spell them alike."
                )
        return labels

    def _refuse_thousands(self, name: str) -> None:
        """Refuse a cell such as 10.000, unless something in the table shows what its point is."""
        cells = self._cells(name, "")
        row = first_maybe_thousands(cells, ".")
        if row is not None and not any(map(self._shows_decimal_points, range(len(self._keys)))):
            raise TectumError(
                f"{self.place(row)}: in {name} = {cells[row]}, the point may mark decimals or "
                "thousands. Save numbers with no thousands separator, "
                "or with other than three decimals."
            )

    def _shows_decimal_points(self, column: int) -> bool:
        cells = filter(is_number, self._rows.cells(column))
        pointed = [cell for cell in cells if cell.count(".") == 1 and "," not in cell]
        if self._keys[column] in _NAMES or not pointed:
            return False
        # As thousands, they would lie beyond any picture.
        is_too_large = (
            self._keys[column] not in _COUNTS and max(map(float, pointed)) > _WIDEST / 1000
        )
        return is_too_large or first_maybe_thousands(pointed, ".") is None

    def _numbers(self, name: str, default: float | None, flags: bool = False) -> np.ndarray:
        if (column := self._column(name, default is None)) is None:
            return np.full(len(self), default)
        return self._rows.numbers(
            column, name, default="" if default is None else str(default), flags=flags
        )

    def _cells(self, name: str, default: str | None) -> list[str]:
        column = self._column(name, default is None)
        cells = [""] * len(self) if column is None else self._rows.cells(column)
        return [cell if cell.strip() or default is None else default for cell in cells]

    def _column(self, name: str, is_needed: bool) -> int | None:
        key = column_key(name)
        if self._keys.count(key) > 1:
            raise TectumError(f"{self.path} has two columns for {name}. Remove or rename one.")
        column = self._keys.index(key) if key in self._keys else None
        if not is_needed:
            return column
        if column is None and "\N{REPLACEMENT CHARACTER}" in "".join(self._names):
            raise TectumError(f"{self.path}: the header is not UTF-8. Save it as CSV in UTF-8.")
        if column is None:
            raise TectumError(
                f"{self.path} has no column {name!r}, only {', '.join(self._names):.200}. "
                "Add it, or correct the header."
            )
        self.require(self._rows.widths > column, f"the row ends before {name}")
        return column


def dialect_with(path: str | Path, names: Sequence[str]) -> Dialect:
    """The dialect of a table whose header, if it has one, has at least three of `names`."""
    keys = set(map(column_key, names))
    return find_dialect(Path(path), lambda cells: len(keys & set(map(column_key, cells))) >= 3)


def read_table(path: str | Path, names: Sequence[str]) -> Table:
    """Read a table that should have the columns `names`."""
    dialect = dialect_with(path, names)
    if dialect.names is None:
        problem = "has no header" if dialect.preamble or dialect.width else "is empty"
        raise TectumError(f"{path} {problem}. Its first line should be {','.join(names)}.")
    return Table(dialect)
