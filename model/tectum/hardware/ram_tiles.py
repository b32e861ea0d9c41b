"""How a memory is cut into block RAMs, for the gateware and for its estimate."""

from typing import NamedTuple

from tectum.integers import divide_up, index_bits

# The shapes of an 18 Kb block RAM, as depth and width. With two read ports the last is lost.
_SHAPES = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
_MOST_TILES = 12


class RamTiles(NamedTuple):
    """A memory as so many `tiles` of `depth` words, which take `blocks` of 18 Kb in all."""

    blocks: int
    tiles: int
    depth: int

    @classmethod
    def of(cls, words: int, width: int, *, two_reads: bool = False) -> RamTiles:
        """The fewest blocks, and then the fewest tiles."""
        choices: list[RamTiles] = []
        for depth, bits in _SHAPES[:-1] if two_reads else _SHAPES:
            count = divide_up(words, depth)
            if count <= _MOST_TILES or not choices:
                choices.append(cls(count * divide_up(width, bits), count, depth))
        return min(choices)


def touched_rows(counters: int, epoch: int) -> tuple[int, int]:
    """The rows and row width of a bitmap of `counters` that is swept within `epoch` clocks."""
    width = max(1 << index_bits(divide_up(counters, epoch)), 2)
    return max(divide_up(counters, width), 2), width
