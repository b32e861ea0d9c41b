"""A FIFO in LUT RAM, for a writer that cannot be stalled."""

from amaranth import Module, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out


class Queue(wiring.Component):
    """Holds at least `words`. The writer watches `level`, and must never let it pass `depth`.

    `i` has no `ready`, so that no stall reaches the writer. `o` is an ordinary stream.
    """

    latency = 2

    def __init__(self, width: int, words: int) -> None:
        self._width, self.depth = width, (1 << words.bit_length()) - 1
        super().__init__(
            {
                "i": In(stream.Signature(width, always_ready=True)),
                "o": Out(stream.Signature(width)),
                "level": Out(words.bit_length()),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = words = memory.Memory(
            shape=self._width, depth=self.depth + 1, init=[], attrs={"ram_style": "distributed"}
        )
        write, read = words.write_port(), words.read_port(domain="comb")
        newest = Signal.like(self.level)
        oldest = Signal.like(self.level)
        payload = Signal(self._width, reset_less=True)
        m.d.comb += [
            # The place after the last word is free, so it can take whatever comes.
            write.en.eq(1),
            write.addr.eq(newest),
            write.data.eq(self.i.payload),
            read.addr.eq(oldest),
            self.o.payload.eq(payload),
        ]
        m.d.sync += self.level.eq(newest - oldest)
        with m.If(self.i.valid):
            m.d.sync += newest.eq(newest + 1)
        with m.If(self.o.ready | ~self.o.valid):
            m.d.sync += [payload.eq(read.data), self.o.valid.eq(newest != oldest)]
            with m.If(newest != oldest):
                m.d.sync += oldest.eq(oldest + 1)
        return m
