"""ROM files, and the (address, word) writes that put their contents into an engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.integers import divide_up, index_bits

LOAD_WORD_BITS = 32


Words = Sequence[int] | np.ndarray


def _unsigned(words: Words, width: int) -> np.ndarray:
    return np.asarray(words, np.int64 if width < 64 else object) & (1 << width) - 1


def write_rom(path: Path, words: Words, width: int) -> None:
    """Write a hex word a line, as `$readmemh` reads it. Negatives are in two's complement."""
    if isinstance(words, np.ndarray) and words.dtype == np.uint64 and width == 64:
        # A network has millions.
        path.write_text(words.astype(">u8").tobytes().hex("\n", 8) + "\n")
        return
    line = f"%0{divide_up(width, 4)}x\n"
    path.write_text(line * len(words) % tuple(_unsigned(words, width).tolist()))


def read_rom(path: Path, width: int, base: int = 16) -> list[int]:
    """The unsigned words of a file with one on each line. Binary ones must have every digit."""
    if not path.is_file():
        raise TectumError(f"{path} is missing. `tectum export` writes a whole ROM folder.")
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    words = _parsed(lines, width, base)
    if words is None:
        at = next(at for at, line in enumerate(lines) if _parsed([line], width, base) is None)
        raise TectumError(
            f"{path}, line {at + 1}: {lines[at][:70]!r} is no {width}-bit word in base {base}."
        )
    return words


def _parsed(lines: list[str], width: int, base: int) -> list[int] | None:
    texts = list(filter(None, map(str.strip, lines)))
    try:
        words = list(map(int, texts, repeat(base)))
    except ValueError:
        return None
    is_cut = base == 2 and min(map(len, texts), default=width) < width
    return None if is_cut or min(words, default=0) < 0 or max(words, default=0) >> width else words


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
        return divide_up(self.width, LOAD_WORD_BITS)

    @property
    def stride(self) -> int:
        return 1 << index_bits(self.parts)

    @property
    def span(self) -> int:
        return self.stride << index_bits(self.depth)

    def writes(self, words: Words) -> np.ndarray:
        """The uint32 rows (address, word) that store `words` from the start of the memory."""
        shifts = LOAD_WORD_BITS * np.arange(self.parts)
        data = _unsigned(words, self.width)[:, None] >> shifts & (1 << LOAD_WORD_BITS) - 1
        if len(data) > self.depth:
            raise TectumError(f"{len(data)} words do not fit a memory of {self.depth}.")
        addresses = self.base + self.stride * np.arange(len(data))[:, None] + np.arange(self.parts)
        return np.stack(
            [addresses.ravel(), data.ravel()], axis=1, dtype=np.uint32, casting="unsafe"
        )

    def contents(self, writes: np.ndarray | None) -> list[int]:
        """What the memory holds after `writes`: its initial contents in a bitstream."""
        parts = np.zeros(self.depth * self.stride, "<u4")
        if writes is not None:
            offsets = writes[:, 0].astype(np.int64) - self.base
            inside = (offsets >= 0) & (offsets < len(parts))
            parts[offsets[inside]] = writes[inside, 1]
        return [int.from_bytes(row.tobytes(), "little") for row in parts.reshape(self.depth, -1)]
