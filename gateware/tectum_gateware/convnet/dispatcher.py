"""Starts each round once nothing can hold it up."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.payloads import POSITION
from tectum_gateware.convnet.pixel_walker import PixelWalker
from tectum_gateware.convnet.window_walker import WindowWalker
from tectum_gateware.lib.arithmetic import is_below
from tectum_gateware.lib.delay import delay


class Dispatcher(wiring.Component):
    """Feeds the chain of tiles with origins and steps, and is the only place that ever waits.

    While `running` an `instruction`, it gives the first tile an `origin` and a `step` a clock, and
    the weight buffer its `weight_step`. It is `finished` after the last round.
    `all_arrived` comes from the reader, and `more_chips` from the job.

    The next round's pixels are placed while this one runs. It starts when its inputs have
    `arrived`, it `has_constants` (weights, table, channels), and enough words have been `drained`
    from the output buffer. Inputs before `needed_from` may be overwritten.
    """

    def __init__(self, params: ConvnetParams) -> None:
        self.params = params
        super().__init__(
            {
                "instruction": In(payloads.INSTRUCTION),
                "more_chips": In(payloads.CHIPS_BITS),
                "running": In(1),
                "arrived": In(POSITION),
                "all_arrived": In(1),
                "has_constants": In(1),
                "drained": In(payloads.output_count(params)),
                "origin": Out(payloads.origin(params)),
                "step": Out(payloads.step(params)),
                "weight_step": Out(range(params.weight_steps)),
                "needed_from": Out(POSITION),
                "finished": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.pixels = pixels = PixelWalker(self.params)
        m.submodules.windows = windows = WindowWalker(self.params)
        for walker in pixels, windows:
            m.d.comb += [walker.instruction.eq(self.instruction), walker.running.eq(self.running)]
        ready = Signal()
        started_all = Signal()
        start = ready & windows.idle
        m.d.comb += [
            pixels.more_chips.eq(self.more_chips),
            pixels.next.eq(start | ~delay(m, self.running)),
            windows.start.eq(start),
            self.origin.eq(pixels.origin),
            self.step.eq(windows.step),
            self.weight_step.eq(windows.weight_step),
        ]

        # The last word of the output buffer that the next round will use.
        reach = Signal.like(self.drained)
        round_words = self.instruction.round_words
        has_room = delay(m, ~(reach - self.drained)[len(reach) - 1])
        has_inputs = ~delay(m, is_below(self.arrived, pixels.end_byte)) | self.all_arrived
        m.d.sync += ready.eq(pixels.placed & has_inputs & self.has_constants & has_room & ~start)
        started, was_last = delay(m, start), delay(m, pixels.exhausted)
        with m.If(~self.running):
            m.d.sync += [reach.eq(round_words - 1), started_all.eq(0)]
        with m.Elif(started):
            m.d.sync += [reach.eq(reach + round_words), started_all.eq(was_last)]
        with m.If(windows.idle):
            m.d.sync += self.needed_from.eq(pixels.first_byte)
        m.d.sync += self.finished.eq(started_all & windows.idle)
        return m
