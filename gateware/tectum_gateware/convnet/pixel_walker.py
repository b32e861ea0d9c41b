"""The walk over a pass's output pixels, chip after chip."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.video.convnet.grid import WORD_BYTES
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.loop import Loop
from tectum_gateware.convnet.payloads import POSITION
from tectum_gateware.lib.delay import delay


class PixelWalker(wiring.Component):
    """After each `next`, gives the origins of one round, a pixel a clock, and then `placed`.

    It walks the `instruction`'s output pixels while `running`, over `more_chips` after the first,
    and gives each as an `origin`.

    That round reads its inputs from `first_byte` up to `end_byte`, as `Pass.rounds` says. It is
    the pass's last if `exhausted`.
    """

    def __init__(self, params: ConvnetParams) -> None:
        super().__init__(
            {
                "instruction": In(payloads.INSTRUCTION),
                "more_chips": In(payloads.CHIPS_BITS),
                "running": In(1),
                "next": In(1),
                "origin": Out(payloads.origin(params)),
                "first_byte": Out(POSITION),
                "end_byte": Out(POSITION),
                "placed": Out(1),
                "exhausted": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        instruction, origin, restart = self.instruction, self.origin, ~self.running
        walking = Signal()
        tile = Loop(m, instruction.more_tiles, walking, restart)
        column = Loop(m, instruction.more_columns, walking, restart)
        row = Loop(m, instruction.more_rows, column.wraps, restart)
        chip = Loop(m, self.more_chips, row.wraps, restart)
        ends = tile.wraps | chip.wraps
        m.d.sync += walking.eq(self.running & (walking & ~ends | self.next & ~self.exhausted))
        m.d.sync += self.exhausted.eq(self.running & (self.exhausted | chip.wraps))

        chip_byte = chip.offset(POSITION, instruction.chip_words << exact_log2(WORD_BYTES))
        line = row.offset(POSITION, instruction.line_step, instruction.line_start)
        line = delay(m, chip_byte + line)
        x = delay(m, column.offset(origin.x.shape(), instruction.x_step, instruction.x_start))
        y = delay(m, row.offset(origin.y.shape(), instruction.y_step, instruction.y_start))
        valid, first, last = delay(m, walking), delay(m, walking & tile.first), delay(m, ends)
        m.d.sync += [origin.address.eq(line + x), origin.x.eq(x), origin.y.eq(y)]
        m.d.sync += [origin.valid.eq(valid), origin.last.eq(last)]

        with m.If(restart):
            m.d.sync += self.first_byte.eq(0)
        with m.Elif(first):
            m.d.sync += self.first_byte.eq(line)
        with m.If(last):
            m.d.sync += self.end_byte.eq(line + instruction.span_bytes)
        m.d.sync += self.placed.eq(self.running & ~self.next & (self.placed | origin.last))
        return m
