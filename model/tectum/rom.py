"""ROM files, and the (address, word) writes that put their contents into an engine."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tectum.errors import TectumError

LOAD_WORD_BITS = 32


def write_rom(path: Path, words: Iterable[int], width: int) -> None:
    """Write a hex word a line, as `$readmemh` reads it. Negatives are in two's complement."""
    digits, mask = -(-width // 4), (1 << width) - 1
    path.write_text("".join(f"{int(word) & mask:0{digits}x}\n" for word in words))


def read_rom(path: Path, width: int, base: int = 16) -> list[int]:
    """The unsigned words of a file with one on each line. Binary ones must have every digit."""
    if not path.is_file():
        raise TectumError(f"{path} is missing. `tectum export` writes a whole ROM folder.")
    words = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not line.strip():
            continue
        try:
            word = int(line, base)
        except ValueError:
            word = -1
        if not 0 <= word < 1 << width or (base == 2 and len(line.strip()) < width):
            raise TectumError(
                f"{path}, line {number}: {line[:70]!r} is no {width}-bit word in base {base}."
            )
        words.append(word)
    return words


def read_exported(path: Path, width: int, count: int) -> list[int]:
    """The words of a ROM file, of which its manifest gives the `count`."""
    words = read_rom(path, width)
    if len(words) != count:
        raise TectumError(
            f"{path} has {len(words)} words, and the manifest says {count}. Export the model again."
        )
    return words


@dataclass(frozen=True)
class Region:
    """One of an engine's memories, as the load port sees it.

    A word takes `stride` addresses and is written 32 bits at a time, lowest first. The memory
    takes it with the last part. `base` is a multiple of `span`.
    """

    base: int
    depth: int
    width: int

    def __post_init__(self) -> None:
        if self.base % self.span:
            raise ValueError(f"base {self.base:#x} must be a multiple of {self.span:#x}")

    @property
    def parts(self) -> int:
        return -(-self.width // LOAD_WORD_BITS)

    @property
    def stride(self) -> int:
        return 1 << (self.parts - 1).bit_length()

    @property
    def span(self) -> int:
        return self.stride << (self.depth - 1).bit_length()

    def writes(self, words: Iterable[int]) -> np.ndarray:
        """The uint32 rows (address, word) that store `words` from the start of the memory."""
        mask, size = (1 << self.width) - 1, 4 * self.parts
        content = b"".join((int(word) & mask).to_bytes(size, "little") for word in words)
        data = np.frombuffer(content, "<u4").reshape(-1, self.parts)
        if len(data) > self.depth:
            raise TectumError(f"{len(data)} words do not fit a memory of {self.depth}.")
        addresses = self.base + self.stride * np.arange(len(data))[:, None] + np.arange(self.parts)
        return np.column_stack([addresses.ravel(), data.ravel()]).astype(np.uint32)

    def contents(self, writes: np.ndarray | None) -> list[int]:
        """What the memory holds after `writes`: its initial contents in a bitstream."""
        parts = np.zeros(self.depth * self.stride, "<u4")
        if writes is not None:
            offsets = writes[:, 0].astype(np.int64) - self.base
            inside = (offsets >= 0) & (offsets < len(parts))
            parts[offsets[inside]] = writes[inside, 1]
        return [int.from_bytes(row.tobytes(), "little") for row in parts.reshape(self.depth, -1)]
