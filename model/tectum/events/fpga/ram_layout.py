"""How the engine's memories lie in an FPGA's RAMs, for the gateware and for its estimate."""

from typing import NamedTuple

from tectum.events.params import EventParams
from tectum.hardware.ram_tiles import RamTiles
from tectum.integers import divide_up, index_bits


class ViewBanks(NamedTuple):
    """How the count matrix's cells lie in its 8x8 banks: one in each block of 8x8 cells.

    An address is a block's column and row side by side, so that it needs no arithmetic.
    """

    columns: int
    rows: int
    planes: int

    @classmethod
    def of(cls, params: EventParams) -> ViewBanks:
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


def weight_tiles(params: EventParams) -> RamTiles:
    """Of one tree's weights for one class."""
    return RamTiles.of(params.bins, params.weight_bits, two_reads=True)
