"""Outputs that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tectum.errors import TectumError


@contextmanager
def _staging(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".tectum-", dir=parent) as folder:
        yield Path(folder)


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` if the block succeeds."""
    named, path = path, Path(path).resolve()
    # /dev/stdout can lead to a log that the shell has open, which a rename would destroy.
    if Path(named).exists() and (not path.is_file() or _is_standard_stream(path)):
        raise TectumError(f"{named} is not a regular file of its own. Name a file to write.")
    with _staging(path.parent) as folder:
        yield folder / path.name
        (folder / path.name).replace(path)


def _is_standard_stream(path: Path) -> bool:
    return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))


@contextmanager
def atomic_folder(path: str | Path) -> Iterator[Path]:
    """Yield a temporary folder, whose entries move into `path` if the block succeeds.

    They replace entries of the same name. Whatever else `path` holds is left alone.
    """
    path = Path(path).resolve()
    if path.exists() and not path.is_dir():
        raise TectumError(f"{path} is a file. Name a folder to write.")
    with _staging(path if path.exists() else path.parent) as folder:
        staged = folder / "new"
        staged.mkdir()
        yield staged
        if path.exists():
            _merge(staged, path)
        else:
            staged.rename(path)


def _merge(source: Path, target: Path) -> None:
    for entry in list(source.iterdir()):
        if entry.is_dir() and (target / entry.name).is_dir():
            _merge(entry, target / entry.name)
        else:
            entry.replace(target / entry.name)


def refuse_same_name(first: Path | None, second: Path | None) -> None:
    """Refuse two outputs of which one would replace the other."""
    if first and second and first.resolve() == second.resolve():
        raise TectumError(f"Two outputs are both {first}. Give each a name of its own.")


def refuse_overwrite(output: str | Path | None, *inputs: str | Path) -> None:
    """Refuse an output that is one of the command's own inputs."""
    if output is None or not Path(output).exists():
        return
    for source in inputs:
        if Path(source).exists() and Path(output).samefile(source):
            raise TectumError(f"{output} is also an input. Choose another name for the output.")
