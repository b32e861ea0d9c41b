"""The mask of pixels that fire by themselves."""

from amaranth import Module, Mux

from tectum.events.answers import Fate
from tectum.events.fpga import memory_map
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import BITMAP_LATENCY, loaded_bit
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.arithmetic import pixel_index
from tectum_gateware.lib.delay import delay


class HotPixelMask(Pipeline):
    """Filters out the events of masked pixels. Costs a bit for each pixel of the field.

    Events pass from `i` to `o`, one a clock, and only their `fate` changes.
    """

    latency = 2 + BITMAP_LATENCY + 1
    takes = staticmethod(payloads.event)
    gives = staticmethod(payloads.event)

    def build(self, m: Module) -> None:
        event = self.i.payload
        index = pixel_index(m, event.x, event.y, self.params)
        hot = loaded_bit(m, self.load, memory_map.hot_pixels(self.params), self.writes, index)
        fate = delay(m, event.fate, self.latency - 1)
        self.answer(m, fate=delay(m, Mux(hot & (fate == Fate.KEPT), Fate.FILTERED, fate)))
