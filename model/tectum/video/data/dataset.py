"""A data set of labelled clips and stills, found anywhere below some folders, and its parts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tectum.errors import TectumError
from tectum.files import splits
from tectum.files.folders import remembering_entries, walk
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
from tectum.video.data.parts import Claim, Parts
from tectum.video.data.stills import is_sequence

Data = str | Path | Sequence[str | Path | Clip]


class Clips(NamedTuple):
    main: list[Clip]
    validation: list[Clip]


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
    clips, parts = _find(top)
    claims, winners, kept = parts.claims(clips), dict[str, splits.Part | None](), list[Claim]()
    for claim in claims:
        winners[claim.key] = splits.first_claim(claim.part, winners.get(claim.key))
    for claim in claims:
        if claim.key not in taken and claim.part == winners[claim.key]:
            taken.add(claim.key)
            kept.append(claim)
    things = "pictures" if all(clip.stills for clip in clips) else "clips and stills"
    chosen = splits.choose([claim.part for claim in kept], purpose, top, things)

    def gathered(rows: list[int]) -> Iterator[Clip]:
        for number, own in groupby((kept[row] for row in rows), lambda claim: claim.clip):
            clip = clips[number]
            yield clip.only([claim.picture for claim in own]) if clip.stills else clip

    return Clips(*(list(gathered(rows)) for rows in chosen))


def _find(top: Path) -> tuple[list[Clip], Parts]:
    parts = Parts(top)
    if top.is_file() and not yolo.is_settings(top):
        return [open_clip(labelled_at(top))], parts
    home, found, foreign = top.parent if top.is_file() else top, list[Labelled](), None
    named = dict.fromkeys(parts.note_settings(top), top) if top.is_file() else {}
    for folder, files in walk(home):
        found += (here := list(labelled_in(folder, files)))
        foreign = foreign or (None if found else foreign_format(files))
        if top.is_dir() and not any(each.labels == folder for each in here):
            parts.note_lists(folder, files)
        for settings in filter(yolo.is_settings, files) if top.is_dir() else ():
            named |= dict.fromkeys(parts.note_settings(settings), settings)
    # A `data.yaml` may lead out of its own folder.
    for pictures in (each for each in named if not each.is_relative_to(home.resolve())):
        labels = Path("/labels".join(str(pictures).rsplit("/images", 1)))
        for folder, files in walk(labels if labels.is_dir() else pictures):
            found += (
                each._replace(settings=named[pictures]) for each in labelled_in(folder, files)
            )
    clips = []
    for each in found:
        with suppress(NoBoxes):
            clips.append(open_clip(each))
    if not clips:
        raise TectumError(
            foreign
            or f"{top} holds no labelled clips. Put a boxes.csv beside each video, or beside each "
            "images folder. docs/formats.md lists the other formats."
        )
    return clips, parts
