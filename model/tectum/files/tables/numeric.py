"""A long table of numbers, streamed in blocks."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from tectum.files.tables.cells import is_number
from tectum.files.tables.dialect import CELL_ERROR, Dialect, lines_of
from tectum.files.tables.rows import Rows

BLOCK_CHARACTERS = 1 << 20
_REMARK = re.compile(rf"[#%](?<!\S.)(?!{CELL_ERROR}).*")


def blocks(
    dialect: Dialect, on_cut: Callable[[int], None], size: int | None = None
) -> Iterator[tuple[str, int]]:
    """Whole lines without their remarks, and the number of the first.

    `on_cut` gets the number of a last line that stops in mid-row, which is left out.
    """
    line = len(dialect.preamble) + 1
    with dialect.open_rows() as file:
        while text := file.read(size or BLOCK_CHARACTERS):
            text += next(lines_of(file), "")
            lines = int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
            if "#" in text or "%" in text:
                text = _REMARK.sub("", text)
            last = text[text.rfind("\n") + 1 :]
            if last and _is_cut(dialect, last, line + lines):
                on_cut(line + lines)
                text = text.removesuffix(last)
            yield text, line
            line += lines


def _is_cut(dialect: Dialect, last: str, number: int) -> bool:
    if last.count('"') % 2 or "\0" in last:  # A crash can leave zeros at the end of a file.
        return True
    row = Rows(dialect, last, number)
    is_short = len(row) > 0 and row.cells(dialect.width - 1)[0].strip() in ("", "-")
    return is_short and (is_number(first := row.cells(0)[0]) or not first)
