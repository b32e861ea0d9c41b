"""Reading boxes in whichever format a file has, and writing them in a chosen one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tectum.errors import TectumError
from tectum.files.tables import Table, write_table
from tectum.files.tables.reading import dialect_with
from tectum.video.data.labels import coco, mot, native, neovision2
from tectum.video.data.labels.boxes import Boxes

FORMATS = ("tectum", "mot", "neovision2")
_FRAMES_AT_ONCE = 256


def read_boxes(path: str | Path) -> Boxes:
    """Read our CSV, MOTChallenge, Neovision2, COCO (.json) or YOLO (a folder of labels)."""
    path = Path(path)
    if path.is_dir():
        from tectum.video.data.labels import yolo  # It needs OpenCV, which the others don't.

        return yolo.read(path)
    if path.suffix.lower() == ".json":
        return coco.read(path)
    dialect = dialect_with(path, (*native.COLUMNS, "image", *neovision2.CORNERS))
    if dialect.names is not None:
        table = Table(dialect)
        return neovision2.read(table) if neovision2.CORNERS[0] in table else native.read(table)
    if dialect.width in mot.WIDTHS:
        return mot.read(dialect)
    if not dialect.preamble and not dialect.width and path.suffix.lower() == ".txt":
        return Boxes.empty()  # MOTChallenge has no header, so that no boxes make no bytes.
    problem = "has no header" if dialect.preamble or dialect.width else "is empty"
    raise TectumError(
        f"{path} {problem}. Its first line should be {','.join(native.COLUMNS[:6])}. "
        "MOTChallenge files have 9 or 10 columns; for YOLO labels, name their folder."
    )


@contextmanager
def write_boxes(
    path: str | Path,
    format: str = "tectum",
    images: Sequence[str] | None = None,
    extras: Sequence[str] = (),
    *,
    live: bool = False,
) -> Iterator[Callable[[Boxes], None]]:
    """Yield a function that appends boxes.

    Our own format keys rows by `images`, if given, and adds the columns named in `extras`:
    any of "angle", "ignore" and "track". The other two key rows by number.
    """
    if format not in FORMATS:
        raise TectumError(f"There is no box format {format!r}. Choose from {', '.join(FORMATS)}.")
    rows: Callable[[Boxes], dict[str, Any]]
    if format == "tectum":
        columns = (*native.columns(images), *extras)
        rows = partial(native.rows, images=images)
    else:
        module = mot if format == "mot" else neovision2
        columns, rows = module.COLUMNS, module.rows
    waiting: list[Boxes] = []

    def append(boxes: Boxes) -> None:
        waiting.append(boxes)
        if live or len(waiting) == _FRAMES_AT_ONCE:
            write(rows(Boxes.concatenate(waiting)))
            waiting.clear()

    with write_table(path, columns, header=format != "mot", live=live) as write:
        yield append
        write(rows(Boxes.concatenate(waiting)))
