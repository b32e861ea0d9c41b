"""A pipe's lines of text. They come only once, so their layout is learnt on the way."""

import io
import re
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats import columns
from tectum.events.formats.source import Hints
from tectum.events.stream import EVENT

_SEPARATORS = (",", ";", "\t", "|")
_NOT_A_ROW = "a time, a pixel and a polarity of 0 or 1"


class LineParser:
    """The firmware's `Parser`, for all the headers, separators and units that a file may have.

    Lines are `t_us,x,y,p` until a header or `hints` say otherwise. A fault of one line is a
    ValueError, and one of the whole stream a TectumError.
    """

    def __init__(self, name: str, hints: Hints) -> None:
        self._name, self._hints = name, hints
        self._width = len(hints.columns or columns.NAMES)
        self._roles, self._is_guess = columns.find_roles((), self._width, hints.columns, name)
        self._stated_unit: str | None = None
        self._unit: columns.TimeUnit | None = None

    def __call__(self, lines: bytes) -> np.ndarray:
        text = lines.decode(errors="replace").strip("\r\n")
        try:
            table = self._numbers(text)
        except ValueError:
            if "\n" in text or not self._is_no_row(text):
                raise ValueError(_NOT_A_ROW) from None
            return np.empty(0, EVENT)
        found = {role: table[role] for role in self._roles}
        if self._unit is None and self._is_guess:
            columns.check_guessed_order(found, self._name)
        unit = self._unit or columns.find_unit(
            self._stated_unit,
            self._hints.time_unit,
            found["t"],
            table["t"].dtype == float,
            self._name,
        )
        try:
            events = columns.to_events(found, unit, str)
        except TectumError:
            raise ValueError(_NOT_A_ROW) from None
        self._unit = unit
        return events

    def _numbers(self, text: str) -> np.ndarray:
        """Columns of other things are read as text, so that every line's width is checked."""
        separator, role_at = _separator(text), {at: role for role, at in self._roles.items()}
        options: dict[str, Any] = {"delimiter": separator, "comments": None, "quotechar": '"'}
        # A spreadsheet may end each line with a separator.
        width = self._width + (self._is_guess and text.endswith(_SEPARATORS))

        def read(kind: str) -> np.ndarray:
            cells = [(role_at[at], kind) if at in role_at else ("", "U1") for at in range(width)]
            return np.loadtxt(io.StringIO(text), np.dtype(cells), ndmin=1, **options)

        try:
            return read("i8")
        except ValueError:
            return read("f8")

    def _is_no_row(self, line: str) -> bool:
        """Whether it is a header, which is then heeded, a comment, or empty cells."""
        names = [name.strip("\"' ") for name in line.lstrip("#% ").split(_separator(line))]
        if len(columns.named_roles(names)) < 3:
            return bool(re.fullmatch(r'\s*[#%].*|[\s,;|"]*', line))
        self._width, hints = len(names), self._hints
        self._roles, self._is_guess = columns.find_roles(
            names, len(names), hints.columns, self._name
        )
        if not hints.time_unit:
            columns.check_unit_is_legible(names[self._roles["t"]], self._name)
        self._stated_unit, self._unit = columns.unit_of(names[self._roles["t"]]), None
        return True


def _separator(text: str) -> str | None:
    """None is any white space."""
    return next((mark for mark in _SEPARATORS if mark in text[:200]), None)
