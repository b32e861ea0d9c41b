"""Which format a file has: by its first bytes, and by its extension where those don't tell."""

import importlib
import re
from pathlib import Path

from tectum.errors import TectumError
from tectum.events.formats.source import Hints, NoEvents, Source
from tectum.files import bags

TEXT_SUFFIXES = (".txt", ".csv", ".tsv")
# Formats that start with a signature, which a file of that extension must then have.
_SIGNED = {
    ".aedat": "#!AER-DAT",
    ".aedat2": "#!AER-DAT",
    ".aedat3": "#!AER-DAT",
    ".aedat4": "#!AER-DAT",
    ".es": "Event Stream",
    ".raw": "a Prophesee header",
    ".dat": "a Prophesee header",
    ".npy": "NumPy's signature",
    ".npz": "a zip archive's signature",
}
_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
SUFFIXES = (*_SIGNED, *_HDF5_SUFFIXES, *bags.SUFFIXES, ".bin", *TEXT_SUFFIXES)

_MODULES = {
    b"#!AER-DAT2.0": "aedat2",
    b"#!AER-DAT3.1": "aedat3",
    b"#!AER-DAT4.0": "aedat4",
    b"Event Stream": "event_stream",
    b"\x93NUMPY": "npy",
    b"\x89HDF\r\n\x1a\n": "hdf5",
    b"PK\x03\x04": "npz",
    **dict.fromkeys((b"#ROSBAG", b"\x89MCAP", b"SQLite format 3"), "ros"),
}
_FOREIGN = {
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it, or for a ROS 2 bag name its folder",
    b"\x1f\x8b\x08": "compressed with gzip. Unpack it, or name a table .csv.gz or .txt.gz",
    b"MATLAB": "a MATLAB file. Export its events as text",
    b"\x89PNG": "a picture. Name an event recording",
    b"\xff\xd8\xff": "a picture. Name an event recording",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the recording with `git lfs pull`",
}
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19]")


def suffix_of(path: Path) -> str:
    """The extension in lower case. That of a gzipped table is the one before `.gz`."""
    suffix = path.suffix.lower()
    inner = Path(path.stem).suffix.lower() if suffix == ".gz" else ""
    return inner if inner in TEXT_SUFFIXES else suffix


def probe(path: Path, hints: Hints) -> Source:
    if path.is_dir() and bags.is_bag(path):
        module = "ros"
    elif path.is_file():
        with path.open("rb") as file:
            module = _module(path, file.read(4096))
    else:
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise TectumError(f"{path} {problem}. Name an event recording.")
    # Imported on demand, since some formats need a library that is slow to load.
    return importlib.import_module(f"{__package__}.{module}").probe(path, hints)


def _module(path: Path, start: bytes) -> str:
    suffix = suffix_of(path)
    if not start:
        raise NoEvents(f"{path} is empty. Record or copy it again.")
    if suffix != path.suffix.lower():
        return "text"
    for signature, module in _MODULES.items():
        if start.startswith(signature):
            return module
    if version := re.match(rb"#!AER-DAT(\d\.\d)", start):
        raise TectumError(
            f"{path} is AEDAT {version[1].decode()}, and Tectum reads 2.0, 3.1 and 4.0. "
            "Convert it with jAER or DV."
        )
    is_text = not _BINARY.search(start)
    if re.match(rb"% [ -~]{3}", start) and not (is_text and suffix in TEXT_SUFFIXES):
        is_raw = re.search(rb"^% (evt|format) ", start, re.MULTILINE)
        is_dat = re.search(rb"^% (Data file|Version )", start, re.MULTILINE)
        return "dat" if is_dat or (suffix == ".dat" and not is_raw) else "evt"
    for signature, what in _FOREIGN.items():
        if start.startswith(signature):
            raise TectumError(f"{path} is {what}.")
    if suffix in bags.SUFFIXES:
        return "ros"
    if suffix in _HDF5_SUFFIXES:
        return "hdf5"  # Its signature may follow a user block.
    if suffix in TEXT_SUFFIXES or (is_text and (suffix == ".dat" or suffix not in SUFFIXES)):
        return "text"
    if suffix == ".bin":
        if is_text and len(start) > 20 and start.isascii():
            raise TectumError(f"{path} is text, not an N-MNIST recording. Name it .txt or .csv.")
        return "nmnist"
    if suffix in _SIGNED:
        raise TectumError(
            f"{path} does not start with {_SIGNED[suffix]}, as a {suffix} file must. "
            "It is damaged, or has another format: check its extension."
        )
    raise TectumError(f"{path} has no format that Tectum knows. It reads {', '.join(SUFFIXES)}.")
