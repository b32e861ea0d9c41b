"""Output folders, in which Tectum replaces or removes only what it wrote itself."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tectum.errors import TectumError
from tectum.files.output import atomic_file, staging

RECORD = ".tectum-files"


class OutputFolder:
    """A folder, with a hidden record of who wrote each file, and the file's SHA-256.

    `writer` names the command. A file that is not in the record, or has changed since, is the
    user's. The record has a line of JSON for each file, so that a live run can add to it as it
    goes.
    """

    def __init__(self, path: str | Path, writer: str) -> None:
        self.path, self._writer = Path(path), writer
        if self.path.exists() and not self.path.is_dir():
            raise TectumError(f"{path} is a file. Name a folder to write.")
        self._record: dict[str, tuple[str, str | None]] = {}
        with suppress(FileNotFoundError):
            for line in (self.path / RECORD).read_bytes().splitlines():
                with suppress(
                    ValueError, TypeError
                ):  # A run that was killed may leave half a line.
                    name, by, checksum = json.loads(line)
                    # A folder may come from elsewhere, and must not point outside itself.
                    if not Path(name).is_absolute() and ".." not in Path(name).parts:
                        self._record[name] = by, checksum

    @property
    def written(self) -> list[str]:
        """What this writer has left here, whether or not it has changed."""
        names = (name for name, (by, _) in self._record.items() if by == self._writer)
        return [name for name in names if (self.path / name).is_file()]

    def is_users(self, name: str) -> bool:
        file = self.path / name
        if name not in self._record or file.is_symlink() or not file.is_file():
            return file.exists() or file.is_symlink()
        return self._record[name][1] not in (None, _checksum(file))

    def check(self, names: Iterable[str], staged: Path | None = None) -> None:
        """Refuse if a file of the user's has one of these names, and differs from `staged`'s."""
        for name in names:
            if self.is_users(name) and not (staged and _is_same(staged / name, self.path / name)):
                why = (
                    "has changed since Tectum wrote it"
                    if name in self._record
                    else "is not Tectum's"
                )
                raise TectumError(
                    f"{self.path / name} {why}, and would be lost. Move it away, or name another "
                    "folder."
                )

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """An empty temporary folder to `take` files from."""
        with staging(self.path if self.path.exists() else self.path.resolve().parent) as folder:
            yield folder

    @contextmanager
    def filled(self, *, keep_earlier: bool = False) -> Iterator[Path]:
        """An empty temporary folder, whose files are taken if the block succeeds."""
        with self.staged() as staged:
            yield staged
            self.take(staged, keep_earlier=keep_earlier)

    @contextmanager
    def growing(self, name: str) -> Iterator[Path]:
        """The folder itself, cleared for a live run in which the file `name` grows."""
        self._remove(self.written)
        self.note([name], is_whole=False)
        yield self.path
        self.note([name])
        self._tidy_record()

    def take(self, staged: Path, *, keep_earlier: bool = False) -> None:
        """Move the files of `staged` here, in the place of all that this writer left before."""
        names = files_in(staged)
        self.check(names, staged)
        if not keep_earlier:
            self._remove(set(self.written) - set(names))
        # Until they have moved, either the old files or the new ones may be found.
        self.note(names, is_whole=False)
        for name in names:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).replace(self.path / name)
        self.note(names)
        self._tidy_record()

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            if not self.is_users(name):
                (self.path / name).unlink(missing_ok=True)

    def note(self, names: Iterable[str], *, is_whole: bool = True) -> None:
        """Record files as this writer's. One that is not yet whole may still change."""
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / RECORD).open("a") as record:
            for name in names:
                self._record[name] = self._writer, _checksum(self.path / name) if is_whole else None
                record.write(json.dumps([name, *self._record[name]]) + "\n")

    def _tidy_record(self) -> None:
        """Leave one line for each file that is still there."""
        rows = (
            [name, *entry] for name, entry in self._record.items() if (self.path / name).exists()
        )
        with atomic_file(self.path / RECORD) as temporary:
            temporary.write_text("".join(json.dumps(row) + "\n" for row in rows))


def files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _is_same(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and _checksum(one) == _checksum(other)


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
