"""A tile's copy of the input rows."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.grid import WORD_BYTES
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.lib.arithmetic import is_below
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.load_port import RegionWrite
from tectum_gateware.lib.ram import read_word


class LineBuffer(wiring.Component):
    """Gives the eight bytes at `origin + step`, at any alignment, with padding outside `frame`.

    `fill` writes the input maps, a word a clock. Each `step` gives a `window` a fixed time later.

    The buffer is a ring over the stream of input maps. Even and odd words lie in two memories,
    so that any two neighbours are read in one clock.
    """

    latency = 6

    def __init__(self, params: ConvnetParams) -> None:
        self.words = params.line_bytes // WORD_BYTES
        super().__init__(
            {
                "fill": In(payloads.word_write(self.words)),
                "frame": In(payloads.frame(params)),
                "origin": In(payloads.origin(params)),
                "step": In(payloads.step(params)),
                "window": Out(signed(8)).array(WORD_BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        address = delay(m, (self.origin.address + self.step.address)[: len(self.step.address)])
        fill, pair = self.fill, []
        for odd, index in enumerate([(address[3:] + 1)[1:-1], address[4:]]):
            write = RegionWrite(fill.valid & (fill.index[0] == odd), fill.index[1:], fill.word)
            pair.append(delay(m, read_word(m, self.words // 2, write, delay(m, index))))

        # Two steps of 4-to-1 multiplexers rotate the 16 bytes.
        offset = delay(m, address[:4], 3)
        near = delay(m, _shifted(Cat(pair, pair), offset[2:], 32, 8 * (WORD_BYTES + 3)))
        exact = _shifted(near, delay(m, offset[:2]), 8, 8 * WORD_BYTES)
        inside = delay(m, self._inside(m))
        for lane, byte in enumerate(self.window):
            m.d.comb += byte.eq(
                delay(m, Mux(inside[lane], exact.word_select(lane, 8), self.frame.pad))
            )
        return m

    def _inside(self, m: Module) -> Signal:
        """Which lanes lie inside the frame, four clocks later."""
        x = delay(m, (self.origin.x + self.step.x)[: len(self.step.x)].as_signed())
        y = delay(m, (self.origin.y + self.step.y)[: len(self.step.y)])
        # As an unsigned number, a row above the frame is far below it.
        row_inside = delay(m, is_below(y, self.frame.height))
        before, after = delay(m, ~x), delay(m, self.frame.row_bytes + ~x)
        lanes = delay(m, ~_reached(before)) & delay(m, _reached(after))
        return delay(m, Mux(delay(m, row_inside), lanes, 0))


def _shifted(value: Value, steps: Value, step_bits: int, width: int) -> Value:
    a, b, c, d = (value[n * step_bits :][:width] for n in range(4))
    return Mux(steps[1], Mux(steps[0], d, c), Mux(steps[0], b, a))


def _reached(value: Value) -> Value:
    """`value >= lane` for each lane, in a form that needs no carry chain."""
    low = (value[:3].matches(*range(lane, WORD_BYTES)) for lane in range(WORD_BYTES))
    return Cat(~value[-1] & (value[3:].any() | each) for each in low)
