"""Whole lines of a table, split into cells and read as numbers. Arrow does both."""

import re
from collections import defaultdict
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tectum.errors import TectumError
from tectum.files.tables.cells import FLAGS, first_maybe_thousands, is_number
from tectum.files.tables.dialect import COMMENT, Dialect
from tectum.files.tables.writing import text_array, to_arrow

_EMPTY = text_array([""])[0]
_MINUS = "\N{MINUS SIGN}"
# Padding, commas, plus signs, and the first bytes of wide spaces and of the minus sign.
_ODD_SIGNS = b" \t\n,+\xc2\xe2\xe3"
_QUOTED = r'"(?:[^"]++|"")*+"'


class Rows:
    """The rows of `text` that are not blank, a comment or the header again, padded if short."""

    def __init__(self, dialect: Dialect, text: str, first_line: int, numeric: bool = False) -> None:
        """With `numeric`, Arrow converts numbers as it splits: quicker, but they are respelt."""
        self.dialect, self.text = dialect, text
        self._converts = numeric and not any(x in text for x in "xX+")  # As in 0x10 and 1.5E+15.
        tidy = self._tidied(text)
        usual_width = tidy[: tidy.find("\n")].count(dialect.separator) + 1
        self._table, self.widths = self._split(tidy.encode(), max(usual_width, dialect.width))
        self._lines = first_line + np.arange(len(self.widths))
        if '"' in text and (len(self) < tidy.count("\n", 0, -1) + 1 or tidy.count('"') % 2):
            # A quoted cell goes on over several lines, or a stray quote has swallowed them.
            self._check_quotes(tidy, first_line)
            breaks = sum(
                _numpy(pc.count_substring(cells.cast("string"), "\n"))
                for cells in self._table.columns
            )
            self._lines += np.cumsum(breaks) - breaks
        spare = [_is_filled(cells) for cells in self._table.columns[dialect.width :]]
        if (is_long := np.any(spare, axis=0)).any():
            row = int(np.argmax(is_long))
            raise TectumError(
                f"{self.place(row)}: {self.widths[row]} values, where the table has "
                f"{dialect.width} columns. Look for a stray separator or a decimal comma."
            )
        # Blank rows and headers show in the first column, and never in one of plain digits.
        first = self._table[0]
        if first.type == "string" and not _numpy(pc.ascii_is_decimal(first)).all():
            self._drop_fillers()

    def __len__(self) -> int:
        return len(self._lines)

    def place(self, row: int) -> str:
        return f"{self.dialect.path}, line {self._lines[row]}"

    def cells(self, column: int) -> list[str]:
        return self._table[column].cast("string").to_pylist()

    def numbers(
        self, column: int, name: str, *, default: str = "", flags: bool = False
    ) -> np.ndarray:
        """A column as int64 if all its cells are written as such, and else as finite float64.

        `default` stands for an empty cell. With `flags`, words such as true and false are 1 and 0.
        """
        cells = self._table[column]
        if cells.type not in ("int64", "float64"):
            cells = cells.cast("string")
            if default or flags or _has(cells, _ODD_SIGNS):
                cells = self._plain(cells, name, default, flags)
            # Arrow would read 0x10 as a whole number.
            for kind in ("float64",) if _has(cells, b".xX") else ("int64", "float64"):
                with suppress(pa.ArrowInvalid):
                    cells = cells.cast(kind)
                    break
        if cells.type != "string" and np.isfinite(values := _numpy(cells)).all():
            return values
        texts = cells.cast("string").to_pylist()
        row = int(
            np.argmin([is_number(cell) and abs(float(cell.strip())) < np.inf for cell in texts])
        )
        shown = self.cells(column)[row].strip()[:40]
        raise TectumError(
            f"{self.place(row)}: {name} is {repr(shown) if shown else 'empty'}, but must be a "
            "number. Correct the row, or remove it."
        )

    def _plain(
        self, cells: pa.ChunkedArray, name: str, default: str, flags: bool
    ) -> pa.ChunkedArray:
        """Numbers as people write them, in the one way that Arrow reads."""
        cells = pc.utf8_trim_whitespace(cells)
        if _has(cells, b","):
            # Semicolons go with decimal commas. Elsewhere one cell such as 12,5 or 0,125 must show
            # it.
            if self.dialect.separator != ";" or _has(cells, b"."):
                texts = cells.to_pylist()
                if (row := first_maybe_thousands(texts, ",")) is not None:
                    raise TectumError(
                        f"{self.place(row)}: in {name} = {texts[row]}, the comma may mark "
                        "decimals or thousands. Save numbers with a decimal point "
                        "and no thousands separator."
                    )
            cells = pc.replace_substring(cells, ",", ".")
        if _has(cells, b"+" + _MINUS.encode()[:1]):
            cells = pc.replace_substring_regex(
                pc.replace_substring(cells, _MINUS, "-"), r"^\+([\d.])", r"\1"
            )
        if default or flags:  # Such a column has few different cells.
            kinds = cells.combine_chunks().dictionary_encode()
            words = kinds.dictionary.to_pylist()
            plain = [
                str(FLAGS.get(word.lower(), word) if flags else word) or default for word in words
            ]
            cells = pa.chunked_array([text_array(plain).take(kinds.indices)])
        return cells

    def _tidied(self, text: str) -> str:
        """Without comments and the spaces before quotes, which Arrow would take for content."""
        text = _single_spaced(text) if self.dialect.separator == " " else text
        if any(mark in text for mark in "#%/`") or ('"' in text and " " in text):
            return re.sub(rf"(?m)^(?:{COMMENT}).*|(?<!{self._inner}) *({_QUOTED})", r"\1", text)
        return text

    @property
    def _inner(self) -> str:
        """A pattern for any character but those that end a cell."""
        return rf"[^{re.escape(self.dialect.separator)}\n]"

    def _check_quotes(self, text: str, first_line: int) -> None:
        inner = self._inner
        good = re.match(rf'(?:[^"]++|(?<!{inner}){_QUOTED}(?!{inner})|(?<={inner})")*+', text)
        if good and good.end() < len(text):
            line = first_line + text.count("\n", 0, good.end())
            raise TectumError(
                f"{self.dialect.path}, line {line}: the quotes don't pair up. Correct the row."
            )

    def _split(self, content: bytes, width: int) -> tuple[pa.Table, np.ndarray]:
        """The cells, and how many each row has. Arrow takes rows of one width at a time."""
        others: dict[int, dict[int, str]] = defaultdict(dict)

        def put_aside(row: csv.InvalidRow) -> str:
            others[row.actual_columns][row.number - 1] = row.text
            return "skip"

        names = [str(index) for index in range(width)]
        table = csv.read_csv(
            pa.py_buffer(content or b"\n"),
            csv.ReadOptions(use_threads=False, column_names=names, block_size=len(content) + 2),
            csv.ParseOptions(
                delimiter=self.dialect.separator,
                ignore_empty_lines=False,
                invalid_row_handler=put_aside,
            ),
            csv.ConvertOptions(
                column_types={} if self._converts else dict.fromkeys(names, "string"),
                null_values=[],
                true_values=[],
                false_values=[],
            ),
        )
        if len(spare := table.columns[self.dialect.width :]) > 1:  # One column can hold them all.
            joined = pc.binary_join_element_wise(*(cells.cast("string") for cells in spare), _EMPTY)
            table = table.select(range(self.dialect.width)).append_column(
                str(self.dialect.width), joined
            )
        widths = np.full(len(table) + sum(map(len, others.values())), width)
        if others:
            parts = {width: table}
            for other, rows in others.items():
                widths[list(rows)] = other
                parts[other] = self._split("\n".join([*rows.values(), ""]).encode(), other)[0]
            table = pa.concat_tables(
                [_as_text(parts[each]) for each in sorted(parts)], promote_options="default"
            )
            table = table.take(to_arrow(np.argsort(np.argsort(widths, kind="stable"))))
            table = pa.Table.from_arrays(
                [cells.fill_null(_EMPTY) for cells in table.columns],
                table.column_names,
            )
        return table, widths

    def _drop_fillers(self) -> None:
        is_kept = np.any([_is_filled(cells) for cells in self._table.columns], axis=0)
        if names := self.dialect.names:
            is_name = (
                pc.match_substring_regex(cells.cast("string"), rf"^\s*\Q{name}\E\s*$")
                for cells, name in zip(self._table.columns, names, strict=False)
            )
            is_kept &= ~np.all(list(map(_numpy, is_name)), axis=0)
        self._table = self._table.take(to_arrow(np.flatnonzero(is_kept)))
        self._lines, self.widths = self._lines[is_kept], self.widths[is_kept]


def _has(cells: pa.ChunkedArray, signs: bytes) -> bool:
    """Whether any cell has one of `signs`. A search of their bytes, end to end, is the quickest."""
    content = b"".join(chunk.buffers()[2] or b"" for chunk in cells.chunks)
    return any(sign in content for sign in signs)


def _as_text(table: pa.Table) -> pa.Table:
    return table.cast(pa.schema((name, "string") for name in table.column_names))


def _is_filled(cells: pa.ChunkedArray) -> np.ndarray:
    return _numpy(pc.binary_length(pc.utf8_trim_whitespace(cells.cast("string")))) > 0


def _numpy(values: pa.ChunkedArray) -> np.ndarray:
    """`to_numpy` would import pandas, where that is installed."""
    values = values.cast("int8") if values.type == "bool" else values
    return np.from_dlpack(values.chunk(0) if values.num_chunks == 1 else values.combine_chunks())


def _single_spaced(text: str) -> str:
    """One space between cells, and none at either end of a line."""
    codes = np.frombuffer(b"\n" + text.replace("\t", " ").encode() + b"\n", np.uint8)
    is_gap = codes <= ord(" ")
    if not (is_gap[1:-2] & is_gap[2:-1]).any() and not is_gap[1] and "\t" not in text:
        return text
    codes = codes[1:][(codes[1:] != ord(" ")) | ~is_gap[:-1]]
    return codes.tobytes().replace(b" \n", b"\n")[:-1].decode()
