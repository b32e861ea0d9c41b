"""The first stage: which events the engine looks at, and at which of its pixels."""

from amaranth import Module, Mux
from amaranth.utils import exact_log2

from tectum.events.answers import Fate
from tectum_gateware.events import payloads
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.delay import delay


class FieldOfView(Pipeline):
    """Drops what lies outside the sensor, then crops and downscales.

    `i` is the input word. `o` has the event in the field's coordinates, with its `fate`, 3 clocks
    later.
    """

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
