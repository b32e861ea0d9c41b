"""Output files that appear whole or not at all, and never in the place of an input."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tectum.errors import TectumError
from tectum.files.folders import walk


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """A hidden temporary folder, from which a rename can move things into `parent`."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".tectum-", dir=parent) as folder:
        yield Path(folder)


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` if the block succeeds."""
    path = _regular_file(path)
    with staging(path.parent) as folder:
        yield folder / path.name
        (folder / path.name).replace(path)


@contextmanager
def growing_file(path: str | Path) -> Iterator[Path]:
    """Yield `path` itself, for a live run: it can't be repeated, so what is written must stay."""
    path = _regular_file(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    yield path


def _regular_file(named: str | Path) -> Path:
    path = Path(named).resolve()
    # /dev/stdout can lead to a log that the shell has open, which a rename would destroy.
    if Path(named).exists() and (not path.is_file() or _is_standard_stream(path)):
        raise TectumError(f"{named} is not a regular file of its own. Name a file to write.")
    return path


def _is_standard_stream(path: Path) -> bool:
    return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))


def refuse_same_name(*outputs: str | Path | None) -> None:
    """Refuse outputs of which one would replace another."""
    paths = [Path(output).resolve() for output in outputs if output]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise TectumError(f"Two outputs are both {twice[0]}. Give each a name of its own.")


def refuse_overwrite(output: str | Path | None, *inputs: str | Path | None) -> None:
    """Refuse an output that is one of the command's own inputs, or any file in such a folder."""
    if output is None or not Path(output).is_file():
        return
    for source in map(Path, filter(None, inputs)):
        files = (
            (file for _, files in walk(source) for file in files) if source.is_dir() else [source]
        )
        if any(file.exists() and file.samefile(output) for file in files):
            raise TectumError(f"{output} is also an input. Choose another name for the output.")
