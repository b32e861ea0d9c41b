"""Finding labels in a folder, and the frames that each belongs to."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tectum.errors import TectumError
from tectum.files import bags
from tectum.files.folders import entries, natural_key
from tectum.progress import say
from tectum.video.data.clip import Clip
from tectum.video.data.frames import Frames, frames_folder, of_files, open_frames
from tectum.video.data.images import image_files, is_image, page_count
from tectum.video.data.labels import Boxes, read_boxes
from tectum.video.data.labels.files import PICTURE_FOLDERS, pictures_beside, read_folder
from tectum.video.data.picture_names import locate

_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".wmv", ".flv", ".ogv", ".3gp", ".mxf", ".y4m", ".mjpeg", ".mjpg", ".h264", ".h265", ".gif"),
    *bags.SUFFIXES,
}
# COCO's other files list the pictures of its `instances`, or have no labels.
_OTHER_COCO = re.compile(r"(captions|image_info|panoptic|stuff)_")
# Formats that are not read, by what their files hold.
_FOREIGN = {
    "LabelMe's JSON": (".json", b'"shape_type"'),
    "Label Studio's JSON": (".json", b'"rectanglelabels"'),
    "Create ML's JSON": (".json", b'"coordinates"'),
    "VIA's JSON": (".json", b'"shape_attributes"'),
    "BDD100K's JSON": (".json", b'"box2d"'),
    "a table of corners": (".csv", b"xmin"),
    "TFRecord": (".tfrecord", b""),
    "UA-DETRAC's XML": (".xml", b"<target_list"),
}


class Labelled(NamedTuple):
    """A file or a folder of labels, and its frames where its name tells which."""

    folder: Path
    labels: Path
    media: Path | None = None
    files: list[Path] | None = None  # Those of a folder of labels.
    settings: Path | None = None  # The `data.yaml` that led here from elsewhere.


def labelled_in(folder: Path, files: list[Path]) -> Iterator[Labelled]:
    by_name = {path.name.lower(): path for path in files}
    for labels in (by_name.get("boxes.csv"), folder / "gt" / "gt.txt"):
        if labels and labels.is_file():
            yield Labelled(folder, labels)
            return
    by_suffix: dict[str, list[Path]] = {}
    for path in files:
        by_suffix.setdefault(path.suffix.lower(), []).append(path)
    for path in by_suffix.get(".csv", ()):
        if _mentions(path, b"boundingbox_x1"):  # Neovision2's 001.csv has 001.mpg or 001/.
            yield Labelled(folder, path, _named_like(path, files))
    for path in by_suffix.get(".json", ()):
        is_coco = _mentions(path, b'"file_name"', b'"category_id"', b'"categories"', b'"images"')
        if is_coco and not _OTHER_COCO.match(path.name):
            yield Labelled(folder, path)
    if xml_files := by_suffix.get(".xml"):
        if _mentions(xml_files[0], b"<annotation>", b"<annotation "):
            yield Labelled(folder, folder, files=xml_files)
        else:
            cvat = (path for path in xml_files if _mentions(path, b"<annotations>"))
            yield from (Labelled(folder, path, _named_like(path, files)) for path in cvat)
    if texts := by_suffix.get(".txt"):
        if (sequences := folder.absolute().parent / "sequences").is_dir():  # VisDrone's videos
            yield from (
                Labelled(folder, path, sequences / path.stem)
                for path in texts
                if (sequences / path.stem).is_dir()
            )
        elif pictures_beside(folder, {path.stem for path in texts}):
            yield Labelled(folder, folder, files=texts)


def foreign_format(files: list[Path]) -> str | None:
    """A sentence on the first of `files` that has labels which are not read."""
    for name, (suffix, word) in _FOREIGN.items():
        for path in [path for path in files if path.suffix.lower() == suffix][:3]:
            if _mentions(path, word):
                return (
                    f"{path} is {name}, which Tectum does not read. Export it as COCO, VOC or YOLO."
                )
    return None


def frames_of(labels: Path) -> Frames | None:
    """The video or the pictures that a file or a folder of labels belongs to, as in a data set."""
    with suppress(TectumError):
        return open_clip(labelled_at(labels), is_quiet=True).frames
    return None


def labelled_at(labels: Path) -> Labelled:
    folder = labels if labels.is_dir() else labels.absolute().parent
    folder = folder.parent if folder.name == "gt" else folder
    found = (
        each for each in labelled_in(folder, entries(folder)[1]) if each.labels.samefile(labels)
    )
    return next(found, Labelled(folder, labels))


def open_clip(found: Labelled, *, is_quiet: bool = False) -> Clip:
    folder, labels, media, files, settings = found
    boxes = read_folder(labels, files, settings=settings) if files else read_boxes(labels)
    if stills := boxes.images is not None:
        frames, boxes = _pictures(found, boxes)
    else:
        frames = open_frames(media or _media(folder, labels))
    if frames.count and (is_late := boxes.frame >= frames.count).any() and not is_quiet:
        problem = (
            f"{labels} has boxes up to frame {boxes.frame.max()}, but the frames of "
            f"{frames.source} go from 0 to {frames.count - 1}."
        )
        if is_late.all():
            raise TectumError(f"{problem} Check that they belong together.")
        say(f"{problem} Leaving out {is_late.sum()} boxes.")
        boxes = boxes[~is_late]
    if (is_unnamed := (boxes.label == "") & ~boxes.ignore).any() and not is_quiet:
        say(f"{labels}: {is_unnamed.sum()} boxes have no label, and count as regions to ignore.")
        boxes = replace(boxes, ignore=boxes.ignore | is_unnamed)
    return Clip(folder, frames, boxes, (folder / "partial").exists(), stills, labels)


def lists_its_pictures(labels: Path) -> bool:
    """A table has no row for a picture without objects. The other formats name each picture."""
    return labels.is_dir() or labels.suffix.lower() in (".json", ".xml")


def _pictures(found: Labelled, boxes: Boxes) -> tuple[Frames, Boxes]:
    """The pictures that the labels list, wherever they lie. For a table, all beside it too."""
    folder, labels, names = found.folder, found.labels, boxes.images or ()
    located = locate(names, _places(folder, labels))
    boxed, none_found = set(boxes.frame.tolist()), not any(located[:1000])
    if lost := [
        name for at, name in enumerate(names) if not located[at] and (at in boxed or none_found)
    ]:
        raise TectumError(
            f"{labels}: there are labels for {lost[0]!r}, but no such picture in an images folder "
            "beside it. Correct the name, or remove its labels."
        )
    owners: dict[Path, str] = {}
    for name, path in zip(names, located, strict=True):
        if (
            path
            and (other := owners.setdefault(path, name)) != name
            and Path(other).parent.name not in ("", Path(name).parent.name)
            and Path(name).parent.name
        ):
            raise TectumError(
                f"{labels}: {name!r} and {other!r} both lead to {path}. Put each in its folder."
            )
    files = list(owners)
    if not lists_its_pictures(labels):
        beside = image_files(frames_folder(folder) or folder)
        files = sorted({*files, *beside}, key=lambda path: natural_key(str(path)))
    if not files:
        raise TectumError(f"{labels} has no images folder beside it. Add one, or move the labels.")
    frames, index_of = of_files(files[0].parent, files), {path: at for at, path in enumerate(files)}
    return frames, boxes.for_images(
        frames.names or (), [index_of[path] if path else -1 for path in located]
    )


def _places(folder: Path, labels: Path) -> list[Path]:
    """Where the paths of pictures may start, from the most telling place to the least."""
    parts = folder.absolute().parts
    mirrored = [
        Path(*parts[:at], name, *parts[at + 1 :])
        for at in reversed(range(len(parts)))
        if re.match("label|annotation", parts[at], re.IGNORECASE)
        for name in PICTURE_FOLDERS
    ]
    tops = [folder, folder.absolute().parent] if mirrored or labels.suffix else [folder]
    # annotations/instances_val2017.json has val2017/.
    own = [] if labels.is_dir() else [labels.stem, labels.stem.rpartition("_")[2]]
    inner = ["", *PICTURE_FOLDERS, "data"]
    named = [top / name / part for top in tops for name in inner for part in own]
    named += [top / part / name for top in tops for name in inner for part in own]
    here = [frames_folder(folder) or folder, *(folder / name for name in inner)]
    return [*named, *here, *mirrored, *(top / name for top in tops for name in inner)]


def _mentions(path: Path, *words: bytes) -> bool:
    """Whether a file has one of `words` near its start, in UTF-8 or UTF-16."""
    with path.open("rb") as file:
        start = file.read(1 << 16).replace(b"\0", b"").lower()
    return any(word in start for word in words)


def _videos(folder: Path, files: list[Path]) -> list[Path]:
    videos = [path for path in files if path.suffix.lower() in _VIDEO_SUFFIXES]
    pictures = list(filter(is_image, files))
    if not videos and len(pictures) == 1 and page_count(pictures[0]) > 1:
        return pictures
    return (
        [folder]
        if videos and bags.is_bag(folder)
        else videos or list(filter(bags.is_bag, entries(folder)[0]))
    )


def _named_like(labels: Path, files: list[Path]) -> Path | None:
    named = [video for video in _videos(labels.parent, files) if video.stem == labels.stem]
    return next(iter(named), labels.with_suffix("") if labels.with_suffix("").is_dir() else None)


def _media(folder: Path, labels: Path) -> Path:
    """The video or the folder of pictures that labels which count frames belong to."""
    if videos := _videos(folder, entries(folder)[1]):
        chosen = [video for video in videos if video.stem.lower() == "video"] or videos
        if len(chosen) > 1:
            raise TectumError(
                f"{labels} could belong to {chosen[0].name} or to {chosen[1].name}. "
                "Give each video a folder of its own."
            )
        return chosen[0]
    if image_files(place := frames_folder(folder) or folder):
        return place
    raise TectumError(
        f"{labels} has no video or images folder beside it. Add one, or move the labels."
    )
