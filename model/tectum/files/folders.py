"""Folders as people see them: in natural order, without what operating systems leave there."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tectum.errors import TectumError

_LITTER = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts frame_2 before frame_10."""
    parts = re.split("([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def entries(folder: Path) -> tuple[list[Path], list[Path]]:
    """The folders and the files in `folder`."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise TectumError(f"{folder} {problem}. Name a folder of data.")
    with os.scandir(folder) as listing:
        found = [entry for entry in listing if entry.name[0] != "." and entry.name not in _LITTER]
    found.sort(key=lambda entry: natural_key(entry.name))
    return (
        [folder / entry.name for entry in found if entry.is_dir()],
        [folder / entry.name for entry in found if not entry.is_dir()],
    )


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
