"""The parts of a data set, for both engines: what is for training, validation and testing."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from tectum.errors import TectumError
from tectum.files.text import read_text
from tectum.progress import say

Part = Literal["train", "val", "test"]
Purpose = Literal["train", "test"]

# The part ends a name, but for a year, a letter or a word that says nothing: `val2017`, `test_a`,
# `VisDrone2019-DET-test-dev`, `trials_to_train`. So `train_station` is no part.
_NAME = re.compile(
    r"(?:.*[-_ .])?"
    r"(?:(?P<train>train(?:ing|val)?)|(?P<val>val(?:id(?:ation)?)?)|(?P<test>test(?:ing)?))"
    r"(?:[-_ .]?(?:\d+|set|dev|challenge|data|images|labels|split|list|coco|annotations?)"
    r"|[-_ ][a-z])*"
)
_HELD_OUT = ("val", "valid", "validation", "test")
_WORDS: dict[Part, str] = {"train": "training", "val": "validation", "test": "test"}
# What is in several parts belongs to the first of these. None is outside any.
_CLAIMS: tuple[Part | None, ...] = ("test", "train", "val", None)
_MAX_LIST_BYTES = 256 << 20


class Chosen(NamedTuple):
    """Indices of the items to use, and of those to validate on."""

    main: list[int]
    validation: list[int]


def part_of(name: str) -> Part | None:
    """The part that a folder or a file's stem is named after."""
    named = _NAME.fullmatch(name.lower())
    return named and named.lastgroup  # type: ignore[return-value]


def parts_by_folder(places: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], tuple[Part, int]]:
    """The part of each place, which is the names on a way down, and how many names lead to it.

    `train` or `cup_test` may be a class or a clip, so those count only beside another part.
    """
    places, siblings = set(places), dict[tuple[str, ...], set[str]]()
    for start in {place[: depth + 1] for place in places for depth in range(len(place))}:
        siblings.setdefault(start[:-1], set()).add(start[-1])
    counts = {above: len(set(map(part_of, names)) - {None}) for above, names in siblings.items()}
    found = {}
    for place in places:
        for depth, name in enumerate(place):
            is_plain = name.lower() in _HELD_OUT and len(siblings[place[:depth]]) > 1
            if (part := part_of(name)) and (is_plain or counts[place[:depth]] > 1):
                found[place] = part, depth + 1
                break
    return found


def split_lists(files: Iterable[Path]) -> dict[Path, Part]:
    """The text files that are named after a part. `trainval` counts only without `train`."""
    lists = {
        path: part
        for path in files
        if path.suffix.lower() == ".txt" and (part := part_of(path.stem))
    }
    narrow = {path: part for path, part in lists.items() if "trainval" not in path.stem.lower()}
    return narrow if "train" in narrow.values() else lists


def read_list(path: Path) -> list[str]:
    """A name a line, as a spreadsheet or Windows may have saved it."""
    if path.stat().st_size > _MAX_LIST_BYTES:
        raise TectumError(f"{path} is over {_MAX_LIST_BYTES >> 20} MB, the limit for a list.")
    lines = read_text(path).splitlines()
    names = (line.strip(" \t,;").strip('"').replace("\\", "/") for line in lines)
    return [name for name in names if name and name[0] != "#"]


def first_claim(*parts: Part | None) -> Part | None:
    return min(parts, key=_CLAIMS.index)


def choose(parts: Sequence[Part | None], purpose: Purpose, top: object, things: str) -> Chosen:
    """Training takes all but the test and validation parts. Testing takes the most held-out one."""
    counts = Counter(parts)

    def rows(*wanted: Part | None) -> list[int]:
        return [index for index, part in enumerate(parts) if part in wanted]

    if counts.keys() <= {None} or counts.keys() == {"val"}:
        return Chosen(rows(None, "val"), [])
    sizes = ", ".join(
        f"{counts[part]} for {word}" for part, word in _WORDS.items() if part in counts
    )
    found = f"{top} has {things} in parts: {sizes}" + f", {counts[None]} in none" * (None in counts)
    if purpose == "test":
        best: Part = "test" if "test" in counts else "val" if "val" in counts else "train"
        say(f"{found}. Taking the {_WORDS[best]} part.")
        return Chosen(rows(best), [])
    if not (main := rows("train", None)):
        raise TectumError(f"{found}, and so none to train on. To train on a part, name that part.")
    checked = ", validating on the validation part" * ("val" in counts)
    unseen = ", and never the test part" * ("test" in counts)
    say(f"{found}. Training on {len(main)}{checked}{unseen}.")
    return Chosen(main, rows("val"))


def renamed(names: Iterable[str], rename: Mapping[str, str] | None) -> dict[str, str]:
    """The new name of each class. Several may get one name, and "" is no class."""
    new = {name: (rename or {}).get(name, name) for name in names}
    if unused := sorted(set(rename or ()) - set(new)):
        say(f"--rename names {unused[0]!r}, which is not among {', '.join(sorted(new)):.200}.")
    return new
