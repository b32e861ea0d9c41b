"""Which part of a data set each picture and each clip is in."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tectum.files import splits
from tectum.files.splits import Part
from tectum.progress import say
from tectum.video.data.clip import Clip
from tectum.video.data.labels import yolo
from tectum.video.data.picture_names import NameIndex, relative_names


class Claim(NamedTuple):
    """That a clip, or one of its stills, is in a part. `key` is the real path of what it shows."""

    clip: int
    picture: int
    key: str
    part: Part | None


class Parts:
    """What a set says of its parts, gathered as its folders are walked."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._lists: dict[Path, Part] = {}
        self._folders: dict[Path, Part] = {}

    def note_lists(self, folder: Path, files: list[Path]) -> None:
        if folder.parent.name == "ImageSets":
            # VOC's `car_train.txt`, and its lists for other tasks, say nothing of the boxes' parts.
            files = [path for path in files if folder.name == "Main" and "_" not in path.stem]
        self._lists = splits.split_lists(files) | self._lists

    def note_settings(self, path: Path) -> list[Path]:
        """Take the parts of a `data.yaml`. Returns the folders of pictures that it names."""
        places: dict[Path, Part] = {}
        for place, part in yolo.split_places(path):
            # Small sets name their training pictures again for the other parts.
            if places.get(place.resolve()) != "train":
                places[place.resolve()] = part
        folders = {place: part for place, part in places.items() if place.is_dir()}
        self._lists |= {place: part for place, part in places.items() if place not in folders}
        self._folders |= folders
        return list(folders)

    def claims(self, clips: Sequence[Clip]) -> list[Claim]:
        """A list counts most, then `data.yaml`, then a COCO file's name, and then the folders.

        What the lists or `data.yaml` leave out of a clip of stills has no claim.
        """
        real, way_to, by_settings = (
            cache(os.path.realpath),
            cache(self._way_to),
            cache(self._by_settings),
        )
        # Each as its folder and its name.
        sources = [[str(each).rpartition("/")[::2] for each in _shown(clip)] for clip in clips]
        keys = [[f"{real(folder or '.')}/{name}" for folder, name in own] for own in sources]
        places = {folder for own in sources for folder, _ in own} | {str(c.folder) for c in clips}
        by_folder = splits.parts_by_folder(map(way_to, places))
        # A list may name a clip by its folder.
        homes = [real(clip.folder) for clip in clips if not clip.stills]
        listed = self._listed([key for own in keys for key in own] + homes)
        claims, left_out = [], 0
        for number, clip in enumerate(clips):
            said = [listed.get(key) or by_settings(key.rpartition("/")[0]) for key in keys[number]]
            said = said if clip.stills else [said[0] or listed.get(real(clip.folder))]
            is_stated = any(said) or (self._top.is_file() and yolo.is_settings(self._top))
            of_labels = (
                self._by_file_name(clip) or by_folder.get(way_to(str(clip.folder)), [None])[0]
            )
            for at, ((folder, _), key, part) in enumerate(
                zip(sources[number], keys[number], said, strict=True)
            ):
                if part or not is_stated:
                    part = part or of_labels or by_folder.get(way_to(folder), [None])[0]
                    claims.append(Claim(number, at, key, part))
                else:
                    left_out += 1
        if left_out:
            say(f"Leaving out {left_out} pictures that no part of {self._top} lists.")
        return claims

    def _way_to(self, folder: str) -> tuple[str, ...]:
        """The names from the top down to `folder`. Those above it are the user's choice."""
        home = self._top if self._top.is_dir() else self._top.parent
        steps = Path(os.path.relpath(folder or ".", home)).parts
        return () if steps[:1] == ("..",) else steps

    def _by_settings(self, folder: str) -> Part | None:
        return next(
            filter(None, map(self._folders.get, (Path(folder), *Path(folder).parents))), None
        )

    def _by_file_name(self, clip: Clip) -> Part | None:
        """`trainval.json` claims nothing, so that `val.json` beside it keeps its pictures."""
        if not clip.labels or clip.labels.suffix.lower() != ".json" or not self._top.is_dir():
            return None
        return None if "trainval" in clip.labels.stem.lower() else splits.part_of(clip.labels.stem)

    def _listed(self, keys: Sequence[str]) -> dict[str, Part]:
        """A list speaks of the pictures below the folder that it, or its `ImageSets`, lies in."""
        listed: dict[str, Part] = {}

        @cache
        def below(folder: str) -> tuple[list[str], NameIndex]:
            known = list(dict.fromkeys([key for key in keys if key.startswith(folder)] or keys))
            return known, NameIndex(relative_names(known))

        for path, part in self._lists.items():
            folder = path.resolve().parent
            while "ImageSets" in folder.parts[-2:]:
                folder = folder.parent
            (known, index), names = below(f"{folder}/"), splits.read_list(path)
            if not (places := set(index.match(names)) - {-1}) and names:
                say(f"Passing over {path}: no such name as {names[0]!r:.80} is labelled.")
            for key in (known[place] for place in places):
                listed[key] = splits.first_claim(part, listed.get(key)) or part
        return listed


def _shown(clip: Clip) -> Sequence[str | Path]:
    """Each still, or one file for a whole clip."""
    return clip.frames.files if clip.stills else clip.frames.files[:1] or [clip.frames.source]
