"""Finding the recordings of a data set: their parts, their folders' names, and their labels."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tectum.errors import TectumError
from tectum.events.data.label_files import is_label_file, pair_labels
from tectum.events.data.spans import NAME_FILES
from tectum.events.formats.detect import SUFFIXES, TEXT_SUFFIXES, suffix_of
from tectum.events.formats.source import NoEvents
from tectum.events.recording import Recording
from tectum.files import bags, splits
from tectum.files.folders import entries, walk
from tectum.progress import say

_PROSE = re.compile(r"read_?me|licen[cs]e|errata|notes?$", re.IGNORECASE)


class Found(NamedTuple):
    """`folder` is the name of the class folder that it lies in, if it lies in one."""

    recording: Recording
    folder: str | None
    labels: Path | None


class _Folder(NamedTuple):
    """`place` has the names on the way to it. `candidates` may be recordings, by their names."""

    path: Path
    place: tuple[str, ...]
    candidates: list[Path]
    label_files: list[Path]


def find_recordings(
    top: Path, purpose: splits.Purpose, opener: Callable[[Path], Recording]
) -> tuple[list[Found], list[Found]]:
    """Those to use, and those to validate on. The headers of the others are not even read."""
    folders, listed = _folders(top)
    # Without labels, the last name on the way is a class, whatever it is.
    ways = [folder.place if folder.label_files else folder.place[:-1] for folder in folders]
    parts = splits.parts_by_folder(ways)
    items = []
    for folder, way in zip(folders, ways, strict=True):
        part, depth = parts.get(way, (None, 0))
        for path in folder.candidates:
            if not listed or (part := listed.get(path)):
                items.append((path, folder._replace(place=folder.place[depth:]), part))
    if not items:
        raise _no_classes(top)
    main, validation = splits.choose([part for *_, part in items], purpose, top, "recordings")
    return _opened([items[i][:2] for i in main], opener), _opened(
        [items[i][:2] for i in validation], opener
    )


def data_files(folder: Path) -> Iterator[Path]:
    """The recordings and the labels of every part of a data set."""
    return (path for each in _folders(folder)[0] for path in each.candidates + each.label_files)


def _folders(top: Path) -> tuple[list[_Folder], dict[Path, splits.Part]]:
    """Those that hold recordings, and the part of each recording if there are lists of them."""
    folders, lists = list[_Folder](), dict[Path, splits.Part]()
    for path, files in walk(top):
        place = path.relative_to(top).parts
        if any(name.lower().endswith("annotations") for name in place):
            continue
        lists |= {file: part for file, part in splits.split_lists(files).items() if _is_list(file)}
        labels = set(filter(is_label_file, files))
        candidates = [
            each
            for each in files
            if _may_be_recording(each) and each not in labels and each not in lists
        ]
        if candidates and place and bags.is_bag(path):  # A ROS 2 bag is a folder.
            bag, path, place = path, path.parent, place[:-1]
            if beside := next((each for each in reversed(folders) if each.path == path), None):
                beside.candidates.append(bag)
                continue
            candidates, labels = [bag], set(filter(is_label_file, entries(path)[1]))
        # Beside the class folders, only what has labels of its own is a recording.
        if candidates and (place or labels):
            folders.append(_Folder(path, place, candidates, sorted(labels)))
    return folders, _listed(lists, [path for folder in folders for path in folder.candidates])


def _is_list(path: Path) -> bool:
    """A recording may be called `test.txt` too, but it has rows of numbers."""
    with path.open("rb") as file:
        return not re.search(rb"\d[\s,;|]+\d[\d.]*[ \t,;|]+\d", file.read(4096))


def _listed(lists: dict[Path, splits.Part], recordings: Sequence[Path]) -> dict[Path, splits.Part]:
    """A line is the end of a recording's path, with or without its extension."""
    by_ending: dict[str, list[Path]] = {}
    for path in recordings if lists else ():
        for whole in {path, path.with_suffix("")}:
            for start in range(len(whole.parts)):
                by_ending.setdefault("/".join(whole.parts[start:]), []).append(path)
    listed: dict[Path, splits.Part] = {}
    for file, part in lists.items():
        names = [name.removeprefix("./") for name in splits.read_list(file)]
        if absent := [name for name in names if name not in by_ending]:
            say(
                f"{file} lists {len(absent)} recordings that are not there, such as "
                f"{absent[0]!r:.80}."
            )
        for path in (path for name in names for path in by_ending.get(name, ())):
            listed[path] = splits.first_claim(part, listed.get(path)) or part
    if listed and len(listed) < len(recordings):
        say(f"Leaving out {len(recordings) - len(listed)} recordings that are in no list.")
    return listed


def _opened(items: list[tuple[Path, _Folder]], opener: Callable[[Path], Recording]) -> list[Found]:
    by_folder: dict[Path, tuple[_Folder, list[Path]]] = {}
    for path, folder in items:
        by_folder.setdefault(folder.path, (folder, []))[1].append(path)
    # Unpacking an archive often adds a level.
    places = [folder.place for folder, _ in by_folder.values()]
    shared = 0
    while shared + 1 < min(map(len, places), default=0) and len({p[shared] for p in places}) == 1:
        shared += 1
    found, roots, classes = [], set(), dict[Path, list[Recording]]()
    for folder, paths in by_folder.values():
        below = folder.place[shared:]
        own = folder.path.parents[len(below) - 2] if len(below) > 1 else folder.path
        name = _class_name(own) if below else None
        recordings = _recordings(paths, opener)
        others = sorted(set(folder.candidates) - set(paths))  # Labels of other parts are no strays.
        labels = pair_labels([each.path for each in recordings] + others, folder.label_files)
        found += [Found(each, name, label) for each, label in zip(recordings, labels, strict=False)]
        if name and not folder.label_files:
            roots.add(own.parent)
            classes.setdefault(own, []).extend(recordings)
    for own in (each for root in roots for each in entries(root)[0]):
        paths_below = (path for _, files in walk(own) for path in files)
        is_empty = (
            not classes[own] if own in classes else not any(map(_may_be_recording, paths_below))
        )
        if is_empty and not own.name.lower().endswith("annotations"):
            raise TectumError(
                f"The class folder {own} is empty of recordings ({', '.join(SUFFIXES)}). "
                "Add some, or remove it."
            )
    return found


def _class_name(folder: Path) -> str:
    """macOS stores accents as separate characters, so two folders may have the same name."""
    shown = os.fsencode(folder.name).decode(errors="backslashreplace")
    if shown != folder.name:
        raise TectumError(
            f"The name of the class folder {folder.with_name(shown)} is not UTF-8. Rename it."
        )
    return unicodedata.normalize("NFC", folder.name)


def _may_be_recording(path: Path) -> bool:
    suffix = suffix_of(path)
    is_prose = suffix in TEXT_SUFFIXES and (_PROSE.match(path.stem) or path.name in NAME_FILES)
    return suffix in SUFFIXES and not is_prose


def _recordings(paths: Sequence[Path], opener: Callable[[Path], Recording]) -> list[Recording]:
    recordings, strays = [], {}
    for path in paths:
        try:
            recordings.append(opener(path))
        except NoEvents as error:
            strays[path] = error
    # Other text is a stray among binary recordings, but a damaged recording among its own kind.
    kinds = {recording.path.suffix for recording in recordings} if strays else set()
    for path, problem in strays.items():
        if suffix_of(path) not in TEXT_SUFFIXES or path.suffix in kinds:
            raise problem
        say(f"Skipping {path}, which holds no events." if recordings else str(problem))
    return recordings


def _no_classes(top: Path) -> TectumError:
    return TectumError(
        f"{top} has no class folders with recordings, and no labelled recordings. Put the "
        "recordings of each class in a folder of that name and give the folder that holds "
        "those, or put NAME.labels.csv beside each."
    )
