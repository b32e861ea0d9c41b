"""The piecewise-linear mapper, which stands for tanh, ReLU and the like."""

from amaranth import Cat, Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.arithmetic import LEVEL_BITS, MAPPER_SHIFT, SEGMENT_BITS, SEGMENTS
from tectum_gateware.convnet.payloads import SEGMENT, as_write, word_write
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.ram import read_word


class Mapper(wiring.Component):
    """Matches `tectum.video.convnet.arithmetic.mapper_outputs`, a level a clock.

    A `level` is the `output` `latency` clocks later. `table` writes the pass's segments.
    Costs one multiplier, and a memory of one table.
    """

    latency = 7

    table: In(word_write(SEGMENTS))
    level: In(signed(LEVEL_BITS))
    output: Out(signed(8))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        within = self.level[:-SEGMENT_BITS]
        index = Cat(self.level[-SEGMENT_BITS:-1], ~self.level[-1])
        segment = SEGMENT(
            delay(
                m,
                read_word(m, SEGMENTS, as_write(self.table, SEGMENT.size), index, in_luts=True),
                2,
            )
        )
        rise = delay(m, segment.slope * delay(m, within, 3), 2)
        value = delay(m, delay(m, segment.base, 2) + rise)[MAPPER_SHIFT:]
        clipped = value[7:].any() & ~value[7:].all()
        m.d.comb += self.output.eq(delay(m, Mux(clipped, Mux(value[-1], -128, 127), value)))
        return m
