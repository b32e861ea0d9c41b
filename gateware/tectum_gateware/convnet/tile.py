"""One tile of the grid: all the work for one output pixel at a time."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.grid import ALUS
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.convolver import Convolver
from tectum_gateware.convnet.line_buffer import LineBuffer
from tectum_gateware.convnet.pooler import Pooler
from tectum_gateware.lib.delay import crisp_delay, delay


class Tile(wiring.Component):
    """A line buffer, a convolver and a pooler, joined only to the two neighbouring tiles.

    The wave goes from `i` to `o` in a clock. Results go the other way, from `behind` to `ahead`:
    as each tile also runs a clock later than the one before, they fall two clocks apart, and
    leave the chain in order with no arbiter. A tile has no reset: `step.start` empties it.
    """

    weight_delays = tuple(LineBuffer.latency + late for late in Convolver.weight_delays)
    latency = LineBuffer.latency + Convolver.latency + Pooler.latency + 1

    def __init__(self, params: ConvnetParams) -> None:
        self.params = params
        wave, results = payloads.wave(params), payloads.results(params)
        super().__init__(
            {"i": In(wave), "o": Out(wave), "behind": In(results), "ahead": Out(results)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.lines = lines = LineBuffer(self.params)
        m.submodules.convolver = convolver = Convolver(self.params)
        m.submodules.pooler = pooler = Pooler(self.params)
        wave = payloads.wave(self.params)
        inputs, outputs = wave.flatten(self.i), wave.flatten(self.o)
        origin, passed = self._take_origin(m)
        for (path, _, given), (_, _, out) in zip(inputs, outputs, strict=True):
            m.d.comb += out.eq(delay(m, passed if path == ("origin",) else given))

        wiring.connect(m, wiring.flipped(self.i.fill), lines.fill)
        m.d.comb += [lines.frame.eq(self.i.frame), lines.step.eq(self.i.step)]
        m.d.comb += lines.origin.eq(origin)
        m.d.comb += payloads.assign(convolver.window, lines.window)
        m.d.comb += convolver.diagonal.eq(self.i.frame.diagonal)
        for operands, weights in zip(convolver.weights, self.i.weights, strict=True):
            m.d.comb += payloads.assign(operands, weights)
        m.d.comb += payloads.assign(pooler.sums, convolver.sums)
        control = self.i.step.control
        m.d.comb += pooler.control.eq(crisp_delay(m, control, lines.latency + convolver.latency))

        low = delay(m, control.emit & origin.valid, self.latency - 1)
        high = delay(m, low)
        last = delay(m, control.emit & origin.valid & origin.last, self.latency - 1)
        m.d.comb += [
            self.ahead.valid.eq(delay(m, low | high | self.behind.valid)),
            self.ahead.last.eq(delay(m, delay(m, last) | self.behind.last)),
        ]
        for alu, (out, behind) in enumerate(zip(self.ahead.sums, self.behind.sums, strict=True)):
            own = Mux(high, pooler.pooled[ALUS + alu], behind)
            m.d.comb += out.eq(delay(m, Mux(low, pooler.pooled[alu], own)))
        return m

    def _take_origin(self, m: Module) -> tuple[Signal, Signal]:
        """This round's origin, and what goes on. The first tile without a next one takes it."""
        layout = payloads.origin(self.params)
        waiting = Signal(layout, reset_less=True)
        current = Signal(layout, reset_less=True)
        passed = Signal(layout)
        m.d.comb += [passed.eq(self.i.origin), passed.valid.eq(self.i.origin.valid & waiting.valid)]
        with m.If(~waiting.valid):
            m.d.sync += waiting.eq(self.i.origin)
        with m.If(self.i.step.start):
            m.d.sync += [current.eq(waiting), waiting.valid.eq(0)]
        return current, passed
