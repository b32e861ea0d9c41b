"""Folders as people see them: in natural order, without what operating systems leave there."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from tectum.errors import TectumError

_LITTER = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
_DIGITS = re.compile("([0-9]+)")
_listings = ContextVar[dict[Path, tuple[list[Path], list[Path]]]]("listings")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts frame_2 before frame_10."""
    parts: list[Any] = _DIGITS.split(name.casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts, name


def entries(folder: Path) -> tuple[list[Path], list[Path]]:
    """The folders and the files in `folder`. Don't change the lists, which may be remembered."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise TectumError(f"{folder} {problem}. Name a folder of data.")
    known = _listings.get({})
    if folder not in known:
        with os.scandir(folder) as listing:
            found = [each for each in listing if each.name[0] != "." and each.name not in _LITTER]
        found.sort(key=lambda entry: natural_key(entry.name))
        known[folder] = (
            [folder / entry.name for entry in found if entry.is_dir()],
            [folder / entry.name for entry in found if not entry.is_dir()],
        )
    return known[folder]


@contextmanager
def remembering_entries() -> Iterator[None]:
    """List each folder once. Finding a data set asks about large folders again and again."""
    token = _listings.set({})
    try:
        yield
    finally:
        _listings.reset(token)


def walk(top: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder from `top` down, with its files. Links are followed, but not in circles."""
    pending, seen = [top], set()
    while pending:
        folder = pending.pop()
        if (real := folder.resolve()) not in seen:
            seen.add(real)
            folders, files = entries(folder)
            pending += reversed(folders)
            yield folder, files
