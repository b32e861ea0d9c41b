"""A long table of numbers, streamed in blocks."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from tectum.files.tables.cells import FLAGS, is_number, numbers_of
from tectum.files.tables.dialect import CELL_ERROR, Dialect, lines_of

BLOCK_CHARACTERS = 1 << 20
_REMARK = re.compile(rf"[#%](?<!\S.)(?!{CELL_ERROR}).*")
_BLANK_ROW = re.compile(r"\n[ \t,;|]+(?=\n)")
_DECIMAL_COMMA = re.compile(r"\b0,\d|,(\d\d?|\d{4,})\s")
_FLAG_WORDS = {
    value: [
        case(word)
        for word in FLAGS
        if FLAGS[word] == value
        for case in (str.lower, str.upper, str.title)
    ]
    for value in (0, 1)
}


@dataclass
class Block:
    """Whole lines of a table. `wanted` has the position of each column to read.

    The column named `flag` may hold words such as true and false.
    """

    dialect: Dialect
    wanted: Mapping[str, int]
    flag: str
    text: str
    first_line: int

    def columns(self) -> dict[str, np.ndarray]:
        """Arrow reads regular lines fast. Any other block is read, or refused, line by line."""
        return (
            self._by_arrow(self.text)
            or self._by_arrow(_BLANK_ROW.sub("", self.text))
            or self._by_line()
        )

    def place(self, row: int) -> str:
        return f"{self.dialect.path}, line {self._rows[row][0]}"

    def cells(self, name: str) -> list[str]:
        index = self.wanted[name]
        return [cells[index] if index < len(cells) else "" for _, cells in self._rows]

    @cached_property
    def _rows(self) -> list[tuple[int, list[str]]]:
        return list(self.dialect.rows(self.text.split("\n"), self.first_line))

    def _by_line(self) -> dict[str, np.ndarray]:
        columns = {}
        for name in self.wanted:
            cells = self.cells(name)
            if name == self.flag:
                cells = [str(FLAGS.get(cell.strip().lower(), cell)) for cell in cells]
            columns[name] = numbers_of(cells, name, self.place, self.dialect.separator)
        return columns

    def _by_arrow(self, text: str) -> dict[str, np.ndarray] | None:
        separator, content = self.dialect.separator, text.encode()
        if any(x in text and "0" + x in text for x in "xX"):
            return None  # Arrow would read 0x10 as a number.
        if separator == " ":
            content = _single_spaced(content)
        try:
            table = csv.read_csv(
                pa.py_buffer(content),
                csv.ReadOptions(
                    use_threads=False, autogenerate_column_names=True, block_size=len(content) + 1
                ),
                csv.ParseOptions(delimiter=separator, quote_char='"' in text and '"'),
                csv.ConvertOptions(
                    decimal_point="," if _has_decimal_commas(text, separator) else ".",
                    null_values=[""],
                    true_values=_FLAG_WORDS[1],
                    false_values=_FLAG_WORDS[0],
                ),
            )
        except pa.ArrowInvalid:
            return None
        spare = table.columns[self.dialect.width :]
        if table.num_columns < self.dialect.width or any(c.type != pa.null() for c in spare):
            return None
        columns = {}
        for name, index in self.wanted.items():
            values = _to_numpy(table.column(index).combine_chunks(), name == self.flag)
            if values is None:
                return None
            columns[name] = values
        return columns


def blocks(
    dialect: Dialect,
    wanted: Mapping[str, int],
    flag: str,
    on_cut: Callable[[int], None],
    size: int | None = None,
) -> Iterator[Block]:
    """`on_cut` gets the number of a last line that stops in mid-row, which is left out."""
    line = len(dialect.preamble) + 1
    with dialect.open_rows() as file:
        while text := file.read(size or BLOCK_CHARACTERS):
            text += next(lines_of(file), "")
            lines = int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
            if "#" in text or "%" in text:
                text = _REMARK.sub("", text)
            whole, newline, last = text.rpartition("\n")
            if last and _is_cut(dialect, last, line + lines):
                on_cut(line + lines)
                text = whole + newline
            yield Block(dialect, wanted, flag, text, line)
            line += lines


def _is_cut(dialect: Dialect, last: str, number: int) -> bool:
    if last.count('"') % 2 or "\0" in last:  # A crash can leave zeros at the end of a file.
        return True
    for _, cells in dialect.rows([last], number):
        is_short = len(cells) < dialect.width or cells[dialect.width - 1].strip() in ("", "-")
        return is_short and (is_number(cells[0]) or not cells[0])
    return False


def _has_decimal_commas(text: str, separator: str) -> bool:
    if separator == "," or "." in text or "," not in text:
        return False
    return separator == ";" or bool(_DECIMAL_COMMA.search(text))


def _single_spaced(content: bytes) -> bytes:
    """One space between cells, and none at either end of a line."""
    codes = np.frombuffer(b"\n" + content.replace(b"\t", b" ") + b"\n", np.uint8)
    is_gap = codes <= ord(" ")
    if not (is_gap[1:-2] & is_gap[2:-1]).any() and not is_gap[1] and b"\t" not in content:
        return content
    codes = codes[1:][(codes[1:] != ord(" ")) | ~is_gap[:-1]]
    return codes.tobytes().replace(b" \n", b"\n")


def _to_numpy(array: Any, may_be_flags: bool) -> np.ndarray | None:
    """Through the buffer, since `to_numpy` imports pandas where that is installed."""
    if array.null_count:
        return None
    if array.type == pa.bool_() and may_be_flags:
        return np.unpackbits(np.frombuffer(array.buffers()[1], np.uint8), bitorder="little")[
            : len(array)
        ]
    if array.type == pa.int64():
        return np.frombuffer(array.buffers()[1], np.int64, len(array))
    if array.type == pa.float64():
        values = np.frombuffer(array.buffers()[1], np.float64, len(array))
        return values if np.isfinite(values).all() else None
    return None
