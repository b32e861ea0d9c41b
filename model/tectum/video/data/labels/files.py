"""Reading boxes in whichever format a file has, and writing them in a chosen one."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tectum.errors import TectumError
from tectum.files.folders import entries
from tectum.files.tables import Table, write_table
from tectum.files.tables.reading import dialect_with
from tectum.video.data.images import image_files
from tectum.video.data.labels import coco, mot, native, neovision2, per_picture, xml_labels
from tectum.video.data.labels.boxes import Boxes

FORMATS = ("tectum", "mot", "neovision2")
PICTURE_FOLDERS = ("images", "JPEGImages", "image_2", "Images", "img")
_LABELS_FOLDER = re.compile(r"labels?(_2)?|labeltxt.*|annotations", re.IGNORECASE)
_FRAMES_AT_ONCE = 256


def read_boxes(path: str | Path, truth: str | Path | None = None) -> Boxes:
    """Read labels of any format: a file, or a folder with a file for each picture.

    Boxes that were found come with their `truth`, which settles what their own file leaves open.
    """
    path, truth = Path(path), None if truth is None else Path(truth)
    if path.is_dir():
        return read_folder(path, entries(path)[1], truth)
    if path.suffix.lower() == ".json":
        return coco.read(path, truth)
    if path.suffix.lower() == ".xml" and path.is_file():
        return xml_labels.read(path)
    dialect = dialect_with(path, (*native.COLUMNS, "image", *neovision2.CORNERS))
    if dialect.names is not None:
        table = Table(dialect)
        return neovision2.read(table) if neovision2.CORNERS[0] in table else native.read(table)
    if dialect.width in mot.WIDTHS:
        return mot.read(dialect, is_found=truth is not None, is_visdrone=_is_visdrone(truth))
    if not dialect.preamble and not dialect.width and path.suffix.lower() == ".txt":
        return Boxes.empty()  # MOTChallenge has no header, so that no boxes make no bytes.
    problem = "has no header" if dialect.preamble or dialect.width else "is empty"
    raise TectumError(
        f"{path} {problem}. Its first line should be {','.join(native.COLUMNS[:6])}. "
        "MOTChallenge files have 7, 9 or 10 columns. For a file a picture, name their folder."
    )


def read_folder(
    folder: Path, files: Sequence[Path], truth: Path | None = None, settings: Path | None = None
) -> Boxes:
    """Pascal VOC's XML files, or text files for the pictures in the folder or beside it."""
    texts = {path.stem: path for path in files if path.suffix.lower() == ".txt"}
    pictures = pictures_beside(folder, texts) or (pictures_beside(truth, texts) if truth else [])
    xml_files = [path for path in files if path.suffix.lower() == ".xml"]
    if xml_files and not pictures:
        return xml_labels.read_voc(xml_files)
    if not pictures:
        raise TectumError(
            f"{folder} has no labels with pictures of the same names, in it or in an images "
            "folder beside it. Name a file of boxes, or such a folder."
        )
    return per_picture.read(
        folder, pictures, [texts.get(picture.stem) for picture in pictures], settings
    )


def pictures_beside(folder: Path, stems: Collection[str]) -> list[Path]:
    """All in the folder that has pictures of these names: this one, or `images` for `labels`."""
    parts, places = folder.absolute().parts, [folder]
    places += [
        Path(*parts[:index], name, *parts[index + 1 :])
        for index in reversed(range(len(parts)))
        if _LABELS_FOLDER.fullmatch(parts[index])
        for name in PICTURE_FOLDERS
    ]
    for place in filter(Path.is_dir, places) if stems else ():
        pictures = image_files(place)
        if any(path.stem in stems for path in pictures):
            return pictures
    return []


def _is_visdrone(truth: Path | None) -> bool:
    if truth is None or truth.suffix.lower() not in (".txt", ".csv"):
        return False
    dialect = dialect_with(truth, native.COLUMNS)
    is_alike = dialect.names is None and dialect.width == len(mot.COLUMNS)
    return is_alike and mot.looks_like_visdrone(Table(dialect, mot.COLUMNS))


def box_table(
    format: str = "tectum", images: Sequence[str] | None = None, extras: Sequence[str] = ()
) -> tuple[Sequence[str], Callable[[Boxes], dict[str, Any]], bool]:
    """A format's columns, what turns boxes into them, and whether its file has a header.

    Our own format keys rows by `images`, if given, and adds the columns named in `extras`:
    any of "angle", "ignore" and "track". The other two key rows by number.
    """
    if format not in FORMATS:
        raise TectumError(f"There is no box format {format!r}. Choose from {', '.join(FORMATS)}.")
    if format == "tectum":
        return (*native.columns(images), *extras), partial(native.rows, images=images), True
    module = mot if format == "mot" else neovision2
    return module.COLUMNS, module.rows, module is not mot


@contextmanager
def write_boxes(
    path: str | Path,
    format: str = "tectum",
    images: Sequence[str] | None = None,
    extras: Sequence[str] = (),
) -> Iterator[Callable[[Boxes], None]]:
    """Yield a function that appends boxes to a file of `box_table`'s."""
    columns, rows, header = box_table(format, images, extras)
    waiting: list[Boxes] = []

    def append(boxes: Boxes) -> None:
        waiting.append(boxes)
        if len(waiting) == _FRAMES_AT_ONCE:
            write(rows(Boxes.concatenate(waiting)))
            waiting.clear()

    with write_table(path, columns, header=header) as write:
        yield append
        write(rows(Boxes.concatenate(waiting)))
