"""The FIFO behind a sliding window."""

from amaranth import EnableInserter, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.lib.delay import delay, flags, taps
from tectum_gateware.lib.tiled_ram import TiledRam

# The words that are in registers, on their way out of the RAM.
_IN_REGISTERS = 4


class WindowFifo(wiring.Component):
    """Once `full`, `leaving` is the word that the next `push` moves out of the window.

    Each `push` takes the word at `entering`, and may come on every clock.

    Both come from registers. The RAM follows a clock behind, so `push` may come late in a clock.
    """

    def __init__(self, width: int, window: int) -> None:
        self._depth = window - _IN_REGISTERS
        super().__init__(
            {"push": In(1), "entering": In(width), "leaving": Out(width), "full": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m, line, depth = Module(), Module(), self._depth
        behind = flags(m, self.push, 1)[-1]
        m.submodules.line = EnableInserter(behind)(line)
        oldest = Signal(range(depth))
        newest = Signal(range(depth), init=depth - 1)
        at_end = Signal()
        wrapped = Signal()
        line.d.sync += [
            oldest.eq(Mux(at_end, 0, oldest + 1)),
            at_end.eq(oldest == depth - 2),
            newest.eq(oldest),
            wrapped.eq(wrapped | at_end),
        ]
        block = TiledRam(line, len(self.entering), depth)
        block.write(1, newest, delay(m, self.entering))
        words, filled = taps(line, block.read(oldest), 2), flags(line, wrapped, 3)

        leaving = Signal.like(self.leaving, reset_less=True)
        m.d.comb += self.leaving.eq(leaving)
        with m.If(self.push):
            m.d.sync += [
                leaving.eq(Mux(behind, words[-2], words[-1])),
                self.full.eq(Mux(behind, filled[-2], filled[-1])),
            ]
        return m
