"""A tile's accumulators, and the pooling behind them."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.grid import GROUP_CHANNELS
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet.convolver import SUM
from tectum_gateware.convnet.payloads import CONTROL
from tectum_gateware.lib.arithmetic import is_below
from tectum_gateware.lib.delay import delay


class Pooler(wiring.Component):
    """Adds up each window's `sums`, and keeps the greatest of a pool's windows in `pooled`.

    `control` travels with the sums, and marks where a window and a pool begin and end.

    For an average, the whole pool is one long sum, which the ALU then scales. Sums must end at
    least two clocks apart; `pooled` then holds for two clocks or more.
    """

    latency = 3

    def __init__(self, params: ConvnetParams) -> None:
        self.shape = signed(params.accumulator_bits)
        super().__init__(
            {
                "sums": In(SUM).array(GROUP_CHANNELS),
                "control": In(CONTROL),
                "pooled": Out(self.shape).array(GROUP_CHANNELS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        close, opens = delay(m, self.control.close), delay(m, self.control.opens)
        for part, pooled in zip(self.sums, self.pooled, strict=True):
            total = Signal(self.shape, reset_less=True)
            best = Signal(self.shape, reset_less=True)
            m.d.sync += total.eq(Mux(self.control.clear, 0, total) + part)
            candidate, wins = delay(m, total), delay(m, close & (opens | is_below(best, total)))
            with m.If(wins):
                m.d.sync += best.eq(candidate)
            m.d.comb += pooled.eq(best)
        return m
