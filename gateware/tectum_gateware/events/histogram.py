"""Each event's bin of the histogram, and its gain under the square root."""

from amaranth import Cat, Const, Module, Value

from tectum.events.params import GAIN_BITS, EventParams
from tectum.events.stages.histogram import GAINS, cell_starts
from tectum_gateware.events import payloads
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.arithmetic import bits_for, ends_window, times
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.epoch_counter import EpochCounter
from tectum_gateware.lib.naming import add_named
from tectum_gateware.lib.ram import ram


class SpatialCells(Pipeline):
    """Matches `tectum.events.stages.histogram.bins_of`. With one bin a word it is only wires.

    `i` has each tree's `words`, and `o` adds their `bins`.
    """

    takes = staticmethod(payloads.worded)
    gives = staticmethod(payloads.binned)

    @classmethod
    def latency_of(cls, params: EventParams) -> int:
        return 3 if params.slots > 1 else 0

    def build(self, m: Module) -> None:
        event, params = self.i.payload, self.params
        if not self.latency:
            self.answer(m, bins=event.words)
            return
        column, row = (
            delay(m, _cell(at, pixels, cells))
            for at, pixels, cells in zip(
                (event.x, event.y), params.field, params.cells, strict=True
            )
        )
        plane = delay(m, event.p) if params.polarity else Cat()
        slot = delay(m, Cat(plane, times(row, params.cells[0]) + column)[: bits_for(params.slots)])
        firsts = (delay(m, times(delay(m, word), params.slots)) for word in event.words)
        width = bits_for(params.bins)
        self.answer(m, bins=Cat(delay(m, (first + slot)[:width]) for first in firsts))


def _cell(at: Value, pixels: int, cells: int) -> Value:
    return sum((at >= start for start in cell_starts(pixels, cells)), Const(0))[: bits_for(cells)]


class Gains(Pipeline):
    """Matches `tectum.events.stages.histogram.Gains`. Costs 10 bits for each bin of each tree.

    `i` has the `bins`, and `o` adds what each gains under the square root, `latency` clocks later.
    """

    latency = EpochCounter.latency + 2
    takes = staticmethod(payloads.binned)
    gives = staticmethod(payloads.gained)

    def build(self, m: Module) -> None:
        params = self.params
        ends = ends_window(m, self.kept, params.class_window)
        gains = []
        for index in self.i.payload.bins:
            counter = EpochCounter(GAIN_BITS, params.bins, params.class_window)
            add_named(m, "counter", counter)
            table = ram(m, GAIN_BITS, len(GAINS), GAINS.tolist()).read_port()
            m.d.comb += [
                counter.index.eq(index),
                counter.counted.eq(self.kept),
                counter.ends.eq(ends),
                table.addr.eq(counter.count),
            ]
            gains.append(delay(m, table.data))
        m.d.comb += self.swept.eq(counter.swept)
        self.answer(m, gains=Cat(gains))
