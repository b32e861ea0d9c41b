"""The FIFO behind a sliding window."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.ram import ram


class WindowFifo(wiring.Component):
    """Once `full`, `leaving` is the word that the next `push` moves out of the window.

    It comes from a register. Costs one RAM of `window - 1` words.
    """

    def __init__(self, width: int, window: int) -> None:
        self._depth = window - 1
        super().__init__(
            {"push": In(1), "entering": In(width), "leaving": Out(width), "full": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        block = ram(m, len(self.entering), self._depth)
        write, read = block.write_port(), block.read_port()
        oldest, newest = (
            Signal(range(self._depth)),
            Signal(range(self._depth), init=self._depth - 1),
        )
        at_end, wrapped = Signal(), Signal()
        leaving = Signal.like(self.leaving, reset_less=True)
        m.d.comb += [
            # The newest word's place is spent, so only `push` need settle what stays in it.
            write.en.eq(1),
            write.addr.eq(newest),
            write.data.eq(self.entering),
            read.en.eq(self.push),
            read.addr.eq(oldest),
            self.leaving.eq(leaving),
        ]
        with m.If(self.push):
            m.d.sync += [
                oldest.eq(Mux(at_end, 0, oldest + 1)),
                at_end.eq(oldest == self._depth - 2),
                newest.eq(oldest),
                wrapped.eq(wrapped | at_end),
                self.full.eq(wrapped),
                leaving.eq(read.data),
            ]
        return m
