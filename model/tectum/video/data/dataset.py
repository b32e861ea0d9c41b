"""Labelled clips and stills, found anywhere below a folder."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tectum.errors import TectumError
from tectum.files.folders import entries, walk
from tectum.progress import say
from tectum.video.data.frames import Frames, frames_folder, open_frames
from tectum.video.data.images import image_files
from tectum.video.data.labels import Boxes, read_boxes, yolo

_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".wmv", ".flv", ".ogv", ".3gp", ".mxf", ".y4m", ".mjpeg", ".mjpg", ".h264", ".h265", ".gif"),
}


@dataclass(frozen=True)
class Clip:
    """`boxes.frame` is `Frame.index`.

    `partial` says that not every object is boxed, and `stills` that the pictures are no sequence.
    """

    folder: Path
    frames: Frames
    boxes: Boxes
    partial: bool
    stills: bool
    labels: Path | None = None

    @property
    def files(self) -> list[Path]:
        """What it is read from: files, and for YOLO a folder of them."""
        return [*(self.frames.files or [Path(self.frames.source)]), *filter(None, [self.labels])]


def find_clips(*folders: str | Path) -> list[Clip]:
    """Every clip below `folders`. Frames with labels in several formats count once."""
    clips: dict[Path, Clip] = {}
    for top in folders:
        found = False
        for folder, files in walk(Path(top)):
            for labels, media in _labelled(folder, files):
                found = True
                if media is None or media.resolve() not in clips:
                    clip = _clip(folder, labels, media)
                    clips.setdefault(Path(clip.frames.source).resolve(), clip)
        if not found:
            raise TectumError(
                f"{top} holds no labelled clips. Put a boxes.csv beside each video, or beside "
                "each images folder."
            )
    return list(clips.values())


def frames_of(labels: Path, boxes: Boxes) -> Frames | None:
    """The video or the pictures that lie beside the file of `boxes`, as in a data set."""
    folder = labels.absolute().parent
    folder = labels if labels.is_dir() else folder.parent if folder.name == "gt" else folder
    with suppress(TectumError):
        for found, media in _labelled(folder, entries(folder)[1]):
            if found.samefile(labels):
                return open_frames(media or _media(folder, labels, boxes))
        return open_frames(_media(folder, labels, boxes))
    return None


def _labelled(folder: Path, files: list[Path]) -> Iterator[tuple[Path, Path | None]]:
    """Labels in `folder`, each with its frames where the name of the labels tells which."""
    by_name = {path.name.lower(): path for path in files}
    for labels in (by_name.get("boxes.csv"), folder / "gt" / "gt.txt"):
        if labels and labels.is_file():
            yield labels, None
            return
    for path in files:
        if _mentions(path, ".csv", b"boundingbox_x1"):  # Neovision2's 001.csv has 001.mpg or 001/.
            named = [video for video in _videos(files) if video.stem == path.stem]
            named += [folder / path.stem] if (folder / path.stem).is_dir() else []
            yield path, next(iter(named), None)
        elif _mentions(path, ".json", b'"file_name"', b'"category_id"'):
            yield path, None
    if pictures := yolo.pictures_folder(folder):
        yield folder, pictures


def _mentions(path: Path, suffix: str, *words: bytes) -> bool:
    """Whether a file has `suffix`, and one of `words` near its start."""
    if path.suffix.lower() != suffix:
        return False
    with path.open("rb") as file:
        start = file.read(1 << 16).lower()
    return any(word in start for word in words)


def _videos(files: list[Path]) -> list[Path]:
    return [path for path in files if path.suffix.lower() in _VIDEO_SUFFIXES]


def _media(folder: Path, labels: Path, boxes: Boxes) -> Path:
    """The video or the folder of pictures that `labels` belong to."""
    videos = _videos(entries(folder)[1])
    if videos and boxes.images is None:
        chosen = [video for video in videos if video.stem.lower() == "video"] or videos
        if len(chosen) > 1:
            raise TectumError(
                f"{labels} could belong to {chosen[0].name} or to {chosen[1].name}. "
                "Give each video a folder of its own."
            )
        return chosen[0]
    places = [frames_folder(folder), folder]
    if folder.name.lower() == "annotations":  # annotations/instances_val2017.json has val2017/.
        top, part = folder.absolute().parent, labels.stem.rpartition("_")[2]
        places += [top / part, top / "images" / part, top / "images"]
    for place in places:
        if place and place.is_dir() and image_files(place):
            return place
    wanted = "video or images folder" if boxes.images is None else "images folder"
    raise TectumError(f"{labels} has no {wanted} beside it. Add one, or move the labels.")


def _clip(folder: Path, labels: Path, media: Path | None) -> Clip:
    boxes = read_boxes(labels)
    frames = open_frames(media or _media(folder, labels, boxes))
    stills = boxes.images is not None
    if stills:
        try:
            boxes = boxes.for_images(frames.names or ())
        except TectumError as error:
            raise TectumError(f"{labels}: {error}") from error
    elif frames.count and (is_late := boxes.frame >= frames.count).any():
        problem = (
            f"{labels} has boxes up to frame {boxes.frame.max()}, but the frames of "
            f"{frames.source} go from 0 to {frames.count - 1}."
        )
        if is_late.all():
            raise TectumError(f"{problem} Check that they belong together.")
        say(f"{problem} Leaving out {is_late.sum()} boxes.")
        boxes = boxes[~is_late]
    if (is_unnamed := (boxes.label == "") & ~boxes.ignore).any():
        say(f"{labels}: {is_unnamed.sum()} boxes have no label, and count as regions to ignore.")
        boxes = replace(boxes, ignore=boxes.ignore | is_unnamed)
    return Clip(folder, frames, boxes, (folder / "partial").exists(), stills, labels)


Data = str | Path | Sequence[str | Path | Clip]


def clips_of(data: Data) -> list[Clip]:
    """The clips below a folder or several. Clips among them stand for themselves."""
    given = [data] if isinstance(data, str | Path) else data
    clips = [each for each in given if isinstance(each, Clip)]
    return clips + find_clips(*(each for each in given if not isinstance(each, Clip)))
