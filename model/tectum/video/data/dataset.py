"""A data set of labelled clips and stills, found anywhere below some folders, and its parts."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tectum.errors import TectumError
from tectum.files import splits
from tectum.files.folders import remembering_entries, walk
from tectum.files.splits import Part
from tectum.progress import say
from tectum.video.data.clip import Clip
from tectum.video.data.finding import (
    Labelled,
    foreign_format,
    labelled_at,
    labelled_in,
    lists_its_pictures,
    open_clip,
)
from tectum.video.data.frames import open_frames
from tectum.video.data.labels import yolo
from tectum.video.data.labels.coco import NoBoxes
from tectum.video.data.picture_names import NameIndex, relative_names
from tectum.video.data.stills import is_sequence

Data = str | Path | Sequence[str | Path | Clip]


class Clips(NamedTuple):
    main: list[Clip]
    validation: list[Clip]


class _Splits(NamedTuple):
    """What a set says of its parts: in lists of pictures, and by the folders of a `data.yaml`."""

    lists: dict[Path, Part]
    folders: dict[str, Part]


@remembering_entries()
def open_clips(
    data: Data | Clips,
    purpose: splits.Purpose,
    rename: Mapping[str, str] | None = None,
    fps: float | None = None,
) -> Clips:
    """`data` is folders, files of labels, or clips. `fps` is the rate of folders of frames."""
    if isinstance(data, Clips):
        return data
    given = [data] if isinstance(data, str | Path) else data
    tops = [Path(each) for each in given if not isinstance(each, Clip)]
    main, validation = [each for each in given if isinstance(each, Clip)], list[Clip]()
    taken = set[str]()
    for top in tops:
        for clips, new in zip((main, validation), _choose(top, purpose, taken), strict=True):
            clips += new
    names = splits.renamed(
        {name for clip in main + validation for name in clip.boxes.label}, rename
    )

    def finished(clip: Clip) -> Clip:
        frames = open_frames(clip.frames, None if clip.frames.kind == "video" else fps)
        # A table says which it has, by its column `image` or `frame`. The other formats can't.
        is_open = clip.stills and clip.labels and lists_its_pictures(clip.labels)
        stills = not is_sequence(frames) if is_open else clip.stills
        return replace(clip, frames=frames, stills=stills, boxes=clip.boxes.renamed(names))

    return Clips(list(map(finished, main)), list(map(finished, validation)))


def find_clips(*folders: str | Path) -> list[Clip]:
    """The clips to test on. Frames with labels in several formats count once."""
    return open_clips(folders, "test").main


def _choose(top: Path, purpose: splits.Purpose, taken: set[str]) -> Clips:
    """Each picture and each video goes to one part, from the first labels that put it there."""
    clips, stated = _find(top)
    claims, winners = _claims(top, clips, stated), dict[str, Part | None]()
    for key, part in (claim for own in claims for claim in own.values()):
        winners[key] = splits.first_claim(part, winners.get(key))
    items = []
    for number, own in enumerate(claims):
        for picture, (key, part) in own.items():
            if key not in taken and part == winners[key]:
                taken.add(key)
                items.append((number, picture, part))
    things = "pictures" if all(clip.stills for clip in clips) else "clips and stills"
    chosen = splits.choose([part for *_, part in items], purpose, top, things)

    def gathered(rows: list[int]) -> list[Clip]:
        pictures: dict[int, list[int]] = {}
        for row in rows:
            pictures.setdefault(items[row][0], []).append(items[row][1])
        return [
            clips[at].only(own) if clips[at].stills else clips[at] for at, own in pictures.items()
        ]

    return Clips(*map(gathered, chosen))


def _sources(clip: Clip) -> list[str]:
    if clip.stills:
        return list(map(str, clip.frames.files))
    return [str(clip.frames.files[0] if clip.frames.files else clip.frames.source)]


def _find(top: Path) -> tuple[list[Clip], _Splits]:
    if top.is_file() and not yolo.is_settings(top):
        return [open_clip(labelled_at(top))], _Splits({}, {})
    stated, foreign, found = _Splits({}, {}), None, dict[Path, Labelled]()
    pending = [top.parent if top.is_file() else top]
    inside = os.path.realpath(pending[0]) + "/"
    for start in pending:
        for folder, files in walk(start):
            here = list(labelled_in(folder, files))
            found |= {
                each.labels.resolve(): each for each in here if each.labels.resolve() not in found
            }
            foreign = foreign or (None if found else foreign_format(files))
            if start is not pending[0]:
                continue
            if "ImageSets" in folder.parts[-2:] or not any(each.files for each in here):
                stated.lists.update(_lists(folder, files))
            for settings in (
                [top] * (folder == start) if top.is_file() else filter(yolo.is_settings, files)
            ):
                for place, part in yolo.split_places(settings):
                    if place.is_file():
                        stated.lists[place] = part
                        continue
                    key = os.path.realpath(place)
                    # Small sets name their training pictures again for the other parts.
                    stated.folders[key] = "train" if stated.folders.get(key) == "train" else part
                    if not (key + "/").startswith(inside):
                        pending += _label_folders(Path(key))
    clips = []
    for each in found.values():
        with suppress(NoBoxes):
            clips.append(open_clip(each))
    if not clips:
        raise TectumError(
            foreign
            or f"{top} holds no labelled clips. Put a boxes.csv beside each video, or beside each "
            "images folder. docs/formats.md lists the other formats."
        )
    return clips, stated


def _label_folders(pictures: Path) -> list[Path]:
    labels = Path("/labels".join(str(pictures).rsplit("/images", 1)))
    return [labels if labels.is_dir() else pictures]


def _lists(folder: Path, files: list[Path]) -> dict[Path, Part]:
    """VOC's `car_train.txt` and its lists for other tasks say nothing of the boxes' parts."""
    lists = splits.split_lists(files)
    if folder.parent.name == "ImageSets":
        plain = (path for path in files if folder.name == "Main" and "_" not in path.stem)
        return splits.split_lists(plain)
    return lists


def _claims(
    top: Path, clips: Sequence[Clip], stated: _Splits
) -> list[dict[int, tuple[str, Part | None]]]:
    """By clip and picture, its real path and its part. One that the lists lack is left out.

    A list counts most, then `data.yaml`, then the name of a file of labels, and then the folders.
    """
    home, real = top.absolute() if top.is_dir() else top.absolute().parent, cache(os.path.realpath)

    @cache
    def way_to(place: str) -> tuple[str, ...]:
        steps = Path(os.path.relpath(place or ".", home)).parts
        return () if steps[:1] == ("..",) else steps

    @cache
    def by_settings(place: str) -> Part | None:
        above = str(Path(place).parent)
        return stated.folders.get(place) or (by_settings(above) if above != place else None)

    sources = [[each.rpartition("/")[::2] for each in _sources(clip)] for clip in clips]
    label_ways = [way_to(str(clip.folder)) for clip in clips]
    ways = {way_to(folder) for own in sources for folder, _ in own} | set(label_ways)
    by_folder = {way: part for way, (part, _) in splits.parts_by_folder(ways).items()}
    keys = [[f"{real(folder or '.')}/{name}" for folder, name in own] for own in sources]
    # A list may name a clip by its folder.
    homes = [real(clip.folder) for clip in clips if not clip.stills]
    listed = _listed(stated.lists, [key for own in keys for key in own] + homes)
    claims, left_out = [], 0
    for clip, own, own_keys, label_way in zip(clips, sources, keys, label_ways, strict=True):
        of_labels = by_folder.get(label_way)
        if clip.labels and clip.labels.suffix.lower() == ".json" and top.is_dir():
            stem = clip.labels.stem.lower()
            of_labels = None if "trainval" in stem else splits.part_of(stem) or of_labels
        said = [listed.get(key) or by_settings(key.rpartition("/")[0]) for key in own_keys]
        said = said if clip.stills else [said[0] or listed.get(real(clip.folder))]
        is_stated = any(said)
        left_out += is_stated and said.count(None)
        claims.append(
            {
                at: (key, part or of_labels or by_folder.get(way_to(folder)))
                for at, ((folder, _), key, part) in enumerate(zip(own, own_keys, said, strict=True))
                if part or not is_stated
            }
        )
    if left_out:
        say(f"Leaving out {left_out} pictures that are in none of the parts that {top} lists.")
    return claims


def _listed(lists: Mapping[Path, Part], keys: Sequence[str]) -> dict[str, Part]:
    """A list speaks of the pictures below the folder that it, or its `ImageSets`, lies in."""
    listed: dict[str, Part] = {}

    @cache
    def below(folder: str) -> tuple[list[str], NameIndex]:
        known = list(dict.fromkeys([key for key in keys if key.startswith(folder)] or keys))
        return known, NameIndex(relative_names(known))

    for path, part in lists.items():
        folder = path.resolve().parent
        while "ImageSets" in folder.parts[-2:]:
            folder = folder.parent
        known, index = below(f"{folder}/")
        names = splits.read_list(path)
        if not (places := set(index.match(names)) - {-1}) and names:
            say(
                f"{path} names no labelled picture or clip, such as {names[0]!r:.80}. Passing "
                "it over."
            )
        for place in places:
            listed[known[place]] = splits.first_claim(part, listed.get(known[place])) or part
    return listed
