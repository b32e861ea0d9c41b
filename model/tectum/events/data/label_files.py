"""Which file labels a recording: boxes in any form, or spans of time."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from tectum.errors import TectumError
from tectum.events.data.boxes import ANNOTATION
from tectum.events.data.spans import is_span_file
from tectum.files.tables.dialect import is_gzipped

_BOXES = re.compile(r"(?:(.+)[._])?boxes\.csv(?:\.gz)?|(.+)_b?box\.npy")
_SPANS = re.compile(r"(?:(.+?)[._-])??(?:labels?|spans?|annotations?)\.csv|(.+)\.csv")


def is_label_file(path: Path) -> bool:
    return _labelled_name(path) is not None or bool(ANNOTATION.fullmatch(path.name.lower()))


def _labelled_name(path: Path) -> str | None:
    """The NAME of NAME.boxes.csv, NAME_bbox.npy or NAME_labels.csv, and "" where there is none."""
    name = _plain(path.name)
    named = _BOXES.fullmatch(name) or (_SPANS.fullmatch(name) if is_span_file(path) else None)
    return named and (named[1] or named[2] or "")


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def pair_labels(recordings: Sequence[Path], files: Sequence[Path]) -> list[Path | None]:
    """The file of labels of each of a folder's recordings, among the folder's `files`.

    Where it is not clear which recording a table labels, it is refused.
    """
    tables: dict[str, Path] = {}
    for path in files:
        if (name := _labelled_name(path)) is not None and tables.setdefault(name, path) != path:
            raise TectumError(f"{tables[name]} and {path.name} label the same recording. Keep one.")
    paired = [_own_table(recording, tables) or _annotation(recording) for recording in recordings]
    bare = [index for index, path in enumerate(paired) if path is None]
    if "" in tables and len(bare) > 1:
        one, other = (recordings[index] for index in bare[:2])
        raise TectumError(
            f"{tables['']} could label {one.name} or {other.name}. Give each recording labels of "
            f"its own, named as in {one.stem}.{tables[''].name}."
        )
    if bare and (strays := set(tables.values()) - {*paired, tables.get("")}):
        raise TectumError(
            f"{min(strays)} is named after no recording, and {recordings[bare[0]].name} has no "
            "labels. Rename the labels, or remove them."
        )
    return [path or tables.get("") for path in paired]


def _own_table(recording: Path, tables: dict[str, Path]) -> Path | None:
    """For a.csv.gz, NAME may be a.csv.gz, a.csv or a. Prophesee calls its recording NAME_td.dat."""
    if not tables:
        return None
    names = [recording.name, recording.stem, re.sub("_(td|cd|events)$", "", recording.stem)]
    names += [Path(recording.stem).stem] * is_gzipped(recording)
    return next((tables[name] for name in map(_plain, names) if name in tables), None)


def _annotation(recording: Path) -> Path | None:
    """Caltech101/CLASS/image_0001.bin has Caltech101_annotations/CLASS/annotation_0001.bin."""
    if not (number := re.fullmatch(r"image_(\d+)", recording.stem)):
        return None
    folder = recording.absolute().parent
    places = folder, folder.parent.parent / "Caltech101_annotations" / folder.name
    paths = (place / f"annotation_{number[1]}.bin" for place in places)
    return next((path for path in paths if path.is_file()), None)
