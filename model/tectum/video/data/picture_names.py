"""Which picture a label means. It is known by its path, of which a label may give any end."""

import functools
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from tectum.errors import TectumError
from tectum.video.data.images import SUFFIXES, image_files


def _steps(name: str) -> list[str]:
    """The folders and the name, whichever system wrote them."""
    steps = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return [step for step in steps if step not in ("", ".")] or [""]


def stem_of(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot and f".{suffix.lower()}" in SUFFIXES else name


class NameIndex:
    """Some pictures' names, by every end of their paths."""

    def __init__(self, known: Sequence[str]) -> None:
        self._known, self._by_ending = known, dict[tuple[str, ...], list[int]]()
        for index, name in enumerate(known):
            for ending in _endings(name):
                self._by_ending.setdefault(ending, []).append(index)

    def match(self, names: Sequence[str]) -> list[int]:
        """For each of `names`, the index of the known one whose path ends most alike, or -1.

        Only the closest names get one, so `night/1.png` is not taken for `day/1.png` beside it.
        """
        closest: dict[int, tuple[int, list[int]]] = {}
        for row, name in enumerate(names):
            if ending := next((each for each in _endings(name) if each in self._by_ending), ()):
                index = self._only_one(ending, name)
                length, rivals = closest.get(index, (0, []))
                if len(ending) >= length:
                    closest[index] = len(ending), [*rivals * (len(ending) == length), row]
        places = [-1] * len(names)
        for index, (_, rows) in closest.items():
            if len(rows) > 1 and len({tuple(_steps(names[row])[-2:-1]) for row in rows} - {()}) > 1:
                raise _unclear(self._known[index], names[rows[0]], names[rows[1]])
            for row in rows:
                places[row] = index
        return places

    def _only_one(self, ending: tuple[str, ...], name: str) -> int:
        if len(found := self._by_ending[ending]) > 1:  # A whole path is closer than the end of one.
            found = [at for at in found if len(_steps(self._known[at])) == len(ending)] or found
        if len(found) > 1:
            raise _unclear(name, self._known[found[0]], self._known[found[1]])
        return found[0]


def _unclear(name: str, one: str, other: str) -> TectumError:
    return TectumError(f"The picture {name!r} could be {one!r} or {other!r}. Give its folder too.")


def _endings(name: str) -> list[tuple[str, ...]]:
    """The longest first. Each is followed by itself with no extension and no case."""
    *folders, last = _steps(name)
    loose = "/" + stem_of(last).casefold()
    return [(*folders[start:], end) for start in range(len(folders) + 1) for end in (last, loose)]


def locate(names: Sequence[str], folders: Sequence[Path]) -> list[Path | None]:
    """The file of each name: where its path leads from one of `folders`, or else an end of it."""
    listing = functools.cache(_listing)
    bases = [str(folder) for folder in dict.fromkeys(folders) if folder.is_dir()]

    def find(name: str) -> Path | None:
        *steps, last = _steps(name)
        loose = "/" + stem_of(last).casefold()
        for start in range(len(steps) + 1):
            roots = ["/", *bases] if not start and name.startswith("/") else bases
            for base in roots:
                files = listing("/".join([base, *steps[start:]]))
                if found := files.get(last) or files.get(loose):
                    return found
        return None

    return [find(name) for name in names]


def _listing(folder: str) -> dict[str, Path]:
    """The pictures of a folder, by the last steps of `_endings`."""
    try:
        files = image_files(Path(os.path.normpath(folder)))
    except OSError, ValueError, TectumError:
        files = []
    exact = {unicodedata.normalize("NFC", path.name): path for path in files}
    return {"/" + stem_of(name).casefold(): path for name, path in exact.items()} | exact


def relative_names(files: Sequence[str | Path]) -> list[str]:
    """Their paths from the nearest folder that holds them all."""
    halves = [str(path).rpartition("/") for path in files]
    folders = {folder: Path(folder).absolute() for folder in {each[0] for each in halves}}
    top = os.path.commonpath(list(folders.values())) if folders else ""
    starts = {
        name: "".join(f"{step}/" for step in folder.relative_to(top).parts)
        for name, folder in folders.items()
    }
    return [starts[folder] + name for folder, _, name in halves]
