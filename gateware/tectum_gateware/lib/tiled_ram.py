"""A large memory as tiles of block RAM."""

from collections.abc import Sequence

from amaranth import Module, Mux, Value
from amaranth.utils import exact_log2

from tectum.hardware.ram_tiles import RamTiles
from tectum_gateware.lib.arithmetic import any_of
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.ram import ram


class TiledRam:
    """Left alone, synthesis would put a multiplexer between the blocks and the first register.

    On an ECP5 a block takes most of a clock to answer, so here each tile has its own register.
    """

    def __init__(
        self,
        m: Module,
        width: int,
        depth: int,
        init: Sequence[int] = (),
        *,
        two_reads: bool = False,
    ) -> None:
        self._m, plan = m, RamTiles.of(depth, width, two_reads=two_reads)
        self._low = exact_log2(plan.depth)
        size = depth if plan.tiles == 1 else plan.depth
        self._tiles = [ram(m, width, size, init[k * size :][:size]) for k in range(plan.tiles)]

    def write(self, en: Value | int, address: Value, word: Value) -> None:
        for index, tile in enumerate(self._tiles):
            port = tile.write_port()
            self._m.d.comb += [
                port.en.eq(self._holds(index, address) & en),
                port.addr.eq(address[: self._low]),
                port.data.eq(word),
            ]

    def read(self, address: Value, wanted: Value | None = None) -> Value:
        """Two clocks later the word, or 0 if not `wanted`. With one tile it is a register."""
        m, words = self._m, []
        for index, tile in enumerate(self._tiles):
            port = tile.read_port()
            m.d.comb += port.addr.eq(address[: self._low])
            if len(self._tiles) == 1:
                word = port.data if wanted is None else Mux(delay(m, wanted), port.data, 0)
                return delay(m, word)
            chosen = self._holds(index, address) & (1 if wanted is None else wanted)
            words.append(Mux(delay(m, chosen, 2), delay(m, port.data), 0))
        return any_of(words)

    def _holds(self, index: int, address: Value) -> Value:
        return address[self._low :] == index if len(self._tiles) > 1 else Value.cast(1)
