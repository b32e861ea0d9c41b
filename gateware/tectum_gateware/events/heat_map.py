"""The heat map of the paper's Algorithm 2."""

from amaranth import Module, Mux, Signal

from tectum.integers import index_bits
from tectum_gateware.events import payloads
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.arithmetic import pixel_index
from tectum_gateware.lib.delay import delay, flags
from tectum_gateware.lib.epoch_counter import EpochCounter


class HeatMap(Pipeline):
    """The sums over the hottest pixels, `latency` clocks after each window's last event.

    `i` has each event's place, whether it is a `landmark` and whether it `ends` a window. `o` has
    the window's moments.

    Running sums stand in for the paper's FIFO. Costs a count and two bits for each pixel.
    """

    latency = 2 + EpochCounter.latency + 2
    takes = staticmethod(payloads.heated)
    gives = staticmethod(payloads.moments)

    def build(self, m: Module) -> None:
        event, sums, params = self.i.payload, self.o.payload, self.params
        heats = flags(m, self.taken & event.landmark, self.latency - 2)
        ends = flags(m, self.taken & event.ends, self.latency)
        pixels, window = params.field.width * params.field.height, params.detect_window
        m.submodules.heat = heat = EpochCounter(index_bits(window), pixels, window)
        m.d.comb += [
            heat.index.eq(pixel_index(m, event.x, event.y, params)),
            heat.counted.eq(heats[2]),
            heat.ends.eq(ends[2]),
            self.swept.eq(heat.swept),
            self.o.valid.eq(ends[-1]),
        ]

        # `heat.count` is from before this event, so it is at most the threshold.
        threshold = Signal.like(heat.count)
        just_below = Signal.like(heat.count)
        exceeds = heats[-1] & (heat.count == threshold)
        with m.If(ends[-3]):
            m.d.sync += [threshold.eq(0), just_below.eq(0)]
        with m.Elif(exceeds):
            m.d.sync += [threshold.eq(threshold + 1), just_below.eq(threshold)]
        joins = flags(m, exceeds | heats[-1] & (heat.count == just_below), 1)[-1]
        restarts = flags(m, exceeds | ends[-2], 1)[-1]

        x, y = (delay(m, at, self.latency - 1) for at in (event.x, event.y))
        for total, term in (sums.mass, 1), (sums.sum_x, x), (sums.sum_y, y):
            m.d.sync += total.eq(Mux(restarts, 0, total) + Mux(joins, term, 0))
