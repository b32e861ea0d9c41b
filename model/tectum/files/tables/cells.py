"""What the text of one cell means."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from tectum.errors import TectumError

FLAGS = {"true": 1, "on": 1, "yes": 1, "false": 0, "off": 0, "no": 0}

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
_SCIENTIFIC = re.compile(r"[-+]?\d(?:[.,](\d{1,13}))?([eE])\+(\d+)")
# An exponent after fewer digits than a float has.
_SHORT_SCIENTIFIC = re.compile(r"\+(?<=[eE]\+)(?<!\d{14}[eE]\+)")
# Text that a spreadsheet would run as a formula or that a reader would trim, and the same with
# apostrophes in front, so that adding and removing one apostrophe loses nothing.
_NEEDS_GUARD = re.compile(r"'*[-=+@\s].*|.*\s", re.DOTALL)


def is_number(cell: str) -> bool:
    return len(cell) < 400 and bool(_NUMBER.fullmatch(cell.strip()))


def first_maybe_thousands(cells: Sequence[str], mark: str) -> int | None:
    """The first cell with `mark`, if in every one that has it it could set off thousands."""
    marked = [row for row, cell in enumerate(cells) if mark in cell]
    is_unclear = marked and all(_MAYBE_THOUSANDS.fullmatch(cells[row].strip()) for row in marked)
    return marked[0] if is_unclear else None


def may_be_rounded(text: str) -> bool:
    """Whether any cell of `text` needs `refuse_rounded`."""
    return "+" in text and bool(_SHORT_SCIENTIFIC.search(text))


def refuse_rounded(cells: Sequence[str], name: str, place: Callable[[int], str]) -> None:
    """Refuse a number such as 1.58916E+15, of which a spreadsheet saved only what it showed."""
    for row, cell in enumerate(cells):
        if number := _SCIENTIFIC.fullmatch(cell.strip()):
            decimals, exponent = len(number[1] or ""), int(number[3])
            # R writes an exact 1.5e+07 in this way, but only where that is shorter.
            is_exact = number[2] == "e" and decimals < 3 and exponent < 11
            if decimals < exponent and not is_exact:
                raise TectumError(
                    f"{place(row)}: {name} = {cell.strip()} has been rounded, as spreadsheets do "
                    "to long numbers. Use the original file, or save the column with all digits."
                )


def guarded(text: str) -> str:
    """`text` as a cell that spreadsheets show as text."""
    return "'" + text if _NEEDS_GUARD.fullmatch(text) and not _NUMBER.fullmatch(text) else text


def text_of(cell: str) -> str:
    """The inverse of `guarded`, with the padding and the accents that people can't see evened."""
    is_guarded = cell.startswith("'") and _NEEDS_GUARD.fullmatch(cell[1:])
    return unicodedata.normalize("NFC", cell[1:] if is_guarded else cell.strip("\0").strip())
