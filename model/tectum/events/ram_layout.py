"""How the engine's memories lie in an FPGA's RAMs, for the gateware and for its estimate."""

from typing import NamedTuple

from tectum.events.params import EventParams
from tectum.integers import divide_up, index_bits

# The shapes of an 18 Kb block RAM, as depth and width. With two read ports the last is lost.
_SHAPES = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
_MOST_TILES = 12


class ViewBanks(NamedTuple):
    """How the count matrix's cells lie in its 8x8 banks: one in each block of 8x8 cells.

    An address is a block's column and row side by side, so that it needs no arithmetic.
    """

    columns: int
    rows: int
    planes: int

    @classmethod
    def of(cls, params: EventParams) -> "ViewBanks":
        return cls(
            divide_up(params.matrix.width, 8), divide_up(params.matrix.height, 8), params.planes
        )

    @property
    def by_column(self) -> bool:
        """Whether less is wasted with the row in the low bits."""
        return self.columns << index_bits(self.rows) < self.rows << index_bits(self.columns)

    @property
    def low_bits(self) -> int:
        return index_bits(self.rows if self.by_column else self.columns)

    @property
    def depth(self) -> int:
        return max((self.columns if self.by_column else self.rows) << self.low_bits, 2)

    @property
    def cells(self) -> int:
        return self.depth * 64 * self.planes


class RamTiles(NamedTuple):
    """A memory as so many `tiles` of `depth` words, which take `blocks` of 18 Kb in all."""

    blocks: int
    tiles: int
    depth: int

    @classmethod
    def of(cls, words: int, width: int, *, two_reads: bool = False) -> "RamTiles":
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


def weight_tiles(params: EventParams) -> RamTiles:
    """Of one tree's weights for one class."""
    return RamTiles.of(params.bins, params.weight_bits, two_reads=True)
