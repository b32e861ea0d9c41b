"""The piecewise-linear mapper, which stands for tanh, ReLU and the like."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.arithmetic import LEVEL_BITS, MAPPER_SHIFT, SEGMENT_BITS
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet.payloads import SEGMENT
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.load_port import LoadPort, decode_writes
from tectum_gateware.lib.ram import read_word


class Mapper(wiring.Component):
    """Matches `tectum.video.convnet.arithmetic.mapper_outputs`, a level a clock.

    A `level` goes through the chosen `table`, and is the `output` `latency` clocks later. `load`
    rewrites the tables.

    Costs one multiplier, and a memory of all the tables, which starts as `contents`.
    """

    latency = 7

    def __init__(self, params: ConvnetParams, contents: Sequence[int] = ()) -> None:
        self.region, self.contents = params.mapper_region, contents
        super().__init__(
            {
                "load": In(LoadPort),
                "table": In(range(params.tables)),
                "level": In(signed(LEVEL_BITS)),
                "output": Out(signed(8)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        within = self.level[:-SEGMENT_BITS]
        index = Cat(self.level[-SEGMENT_BITS:-1], ~self.level[-1], self.table)
        write = decode_writes(m, self.load, self.region)
        segment = SEGMENT(delay(m, read_word(m, self.region.depth, write, index, self.contents), 2))
        rise = delay(m, segment.slope * delay(m, within, 3), 2)
        value = delay(m, delay(m, segment.base, 2) + rise)[MAPPER_SHIFT:]
        clipped = value[7:].any() & ~value[7:].all()
        m.d.comb += self.output.eq(delay(m, Mux(clipped, Mux(value[-1], -128, 127), value)))
        return m
