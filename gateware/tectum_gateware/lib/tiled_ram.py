"""A large memory as tiles of block RAM."""

from collections.abc import Sequence
from itertools import accumulate

from amaranth import Module, Mux, Value

from tectum.hardware.ram_tiles import RamTiles
from tectum.integers import index_bits
from tectum_gateware.lib.arithmetic import any_of
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.naming import name_in_source
from tectum_gateware.lib.ram import ram


class TiledRam:
    """A memory in `m`, to which `write` and `read` each add a port. A read takes two clocks.

    Left alone, synthesis would put a multiplexer between the blocks and the first register. On an
    ECP5 a block takes most of a clock to answer, so here each tile has its own register. The tiles
    are those that take the fewest blocks, unless `tile_depths` gives falling powers of two.
    """

    def __init__(
        self,
        m: Module,
        width: int,
        depth: int,
        init: Sequence[int] = (),
        *,
        two_reads: bool = False,
        tile_depths: Sequence[int] = (),
    ) -> None:
        self._m, self._name = m, name_in_source()
        plan = RamTiles.of(depth, width, two_reads=two_reads)
        sizes = tile_depths or ([depth] if plan.tiles == 1 else [plan.depth] * plan.tiles)
        self._tiles = {
            first: ram(m, width, size, init[first : first + size], self._name)
            for first, size in zip(accumulate(sizes, initial=0), sizes, strict=False)
        }

    def write(self, en: Value | int, address: Value, word: Value, *, late: bool = False) -> None:
        """`en` has a bit for each equal part of the word. A `late` write takes a clock more."""
        m, en = self._m, Value.cast(en)
        for first, tile in self._tiles.items():
            port = tile.write_port(granularity=len(word) // len(en) if len(en) > 1 else None)
            m.d["sync" if late else "comb"] += port.en.eq(Mux(self._holds(first, address), en, 0))
            m.d.comb += port.addr.eq(
                delay(m, address[: len(port.addr)], late, f"{self._name}_address")
            )
            m.d.comb += port.data.eq(delay(m, word, late, f"{self._name}_written"))

    def read(self, address: Value, wanted: Value | None = None) -> Value:
        """Two clocks later the word, or 0 if not `wanted`. With one tile it is a register."""
        m, name, words = self._m, f"{self._name}_read", []
        for first, tile in self._tiles.items():
            port = tile.read_port()
            m.d.comb += port.addr.eq(address[: len(port.addr)])
            if len(self._tiles) == 1:
                word = port.data if wanted is None else Mux(delay(m, wanted), port.data, 0)
                return delay(m, word, name=name)
            chosen = self._holds(first, address) & (1 if wanted is None else wanted)
            words.append(Mux(delay(m, chosen, 2), delay(m, port.data, name=name), 0))
        return any_of(words)

    def _holds(self, first: int, address: Value) -> Value:
        low = index_bits(self._tiles[first].depth)
        return address[low:] == first >> low if len(self._tiles) > 1 else Value.cast(1)
