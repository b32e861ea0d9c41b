"""FIFOs between streams. Every output, `i.ready` included, comes straight from a register."""

from amaranth import Module, ShapeLike, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum_gateware.lib.ram import ram


def frame_item(bits: int = 8) -> data.StructLayout:
    """A frame is its items and then one more with `end`, whose `data` is 1 if it is damaged."""
    return data.StructLayout({"data": bits, "end": 1})


class StreamFifo(wiring.Component):
    """Takes and gives a word a clock, 3 clocks apart at the least, and holds `depth` or more.

    The streams are `i` and `o`. A register behind the block RAM keeps its slow output off `o`.
    """

    def __init__(self, shape: ShapeLike, depth: int) -> None:
        if depth < 4 or depth & depth - 1:
            raise ValueError(f"depth is {depth}, and must be a power of two from 4 up")
        self.depth = depth
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        memory = ram(m, len(Value.cast(self.i.p)), self.depth)
        write, read = memory.write_port(), memory.read_port()
        head, tail = (Signal(exact_log2(self.depth) + 1, name=name) for name in ("head", "tail"))

        # `ready` is a clock old, so it keeps one place spare.
        m.d.sync += self.i.ready.eq((head - tail)[: len(head)] < self.depth - 1)
        m.d.comb += [
            write.en.eq(self.i.valid & self.i.ready),
            write.addr.eq(head),
            write.data.eq(self.i.p),
        ]
        with m.If(write.en):
            m.d.sync += head.eq(head + 1)
        readable = self._readable(m, head) != tail

        fetched = Signal()
        output = Signal(len(read.data), reset_less=True)
        moves = self.o.ready | ~self.o.valid
        m.d.comb += [read.addr.eq(tail), read.en.eq(moves | ~fetched), self.o.p.eq(output)]
        with m.If(read.en):
            m.d.sync += fetched.eq(readable)
            with m.If(readable):
                m.d.sync += tail.eq(tail + 1)
        with m.If(moves):
            m.d.sync += [self.o.valid.eq(fetched), output.eq(read.data)]
        return m

    def _readable(self, m: Module, head: Signal) -> Value:
        """The position up to which words may leave."""
        return head


class FrameFifo(StreamFifo):
    """Gives out only whole, undamaged frames. A frame must be shorter than `depth`."""

    def __init__(self, bits: int, depth: int) -> None:
        super().__init__(frame_item(bits), depth)

    def _readable(self, m: Module, head: Signal) -> Value:
        whole = Signal.like(head)
        with m.If(self.i.valid & self.i.p.end):
            # A damaged frame goes even while its end waits, since it may be what fills the FIFO.
            with m.If(self.i.p.data[0]):
                m.d.sync += head.eq(whole)
            with m.Elif(self.i.ready):
                m.d.sync += whole.eq(head + 1)
        return whole
