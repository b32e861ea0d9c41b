"""The first stages: which events the engine looks at, and at which of its pixels."""

from amaranth import Module, Mux
from amaranth.utils import exact_log2

from tectum.events import memory_map
from tectum.events.words import Fate
from tectum_gateware.delay import delay
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import BITMAP_LATENCY, loaded_bit
from tectum_gateware.events.pipeline import Pipeline, pixel_index


class FieldOfView(Pipeline):
    """Drops what lies outside the sensor, then crops and downscales."""

    latency = 3
    takes = staticmethod(payloads.raw)
    gives = staticmethod(payloads.event)

    def build(self, m: Module) -> None:
        raw, sensor = delay(m, self.i.payload), self.params.sensor
        left, top, width, height = self.params.view
        on_sensor = delay(m, (raw.x < sensor.width) & (raw.y < sensor.height))
        in_view = delay(
            m, (raw.x >= left) & (raw.x < left + width) & (raw.y >= top) & (raw.y < top + height)
        )
        fate = Mux(in_view, Fate.KEPT, Mux(on_sensor, Fate.FILTERED, Fate.DROPPED))
        shift = exact_log2(self.params.downscale)
        self.answer(
            m,
            x=delay(m, (raw.x - left)[shift:], 2),
            y=delay(m, (raw.y - top)[shift:], 2),
            fate=delay(m, Mux(delay(m, raw.tick), Fate.TICK, fate)),
        )


class HotPixelMask(Pipeline):
    """Filters out the events of masked pixels. Costs a bit for each pixel of the field."""

    latency = 2 + BITMAP_LATENCY + 1
    takes = staticmethod(payloads.event)
    gives = staticmethod(payloads.event)

    def build(self, m: Module) -> None:
        event = self.i.payload
        index = pixel_index(m, event.x, event.y, self.params)
        hot = loaded_bit(m, self.load, memory_map.hot_pixels(self.params), self.writes, index)
        fate = delay(m, event.fate, self.latency - 1)
        self.answer(m, fate=delay(m, Mux(hot & (fate == Fate.KEPT), Fate.FILTERED, fate)))
