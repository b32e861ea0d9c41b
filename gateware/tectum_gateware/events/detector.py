"""Detection windows and their expiry."""

from amaranth import Module, Signal

from tectum_gateware.delay import delay, flags
from tectum_gateware.events import payloads
from tectum_gateware.events.arithmetic import ends_window
from tectum_gateware.events.loaded import loaded_settings
from tectum_gateware.events.pipeline import Pipeline


class DetectWindows(Pipeline):
    """Marks the words that cause a report, as `tectum.events.detector.Detector` does."""

    latency = 4
    takes = staticmethod(payloads.marked)
    gives = staticmethod(payloads.windowed)

    def build(self, m: Module) -> None:
        expiry_us = loaded_settings(m, self.load, self.writes).expiry_us
        valid = flags(m, self.taken, 1)[-1]
        ends = flags(m, ends_window(m, self.kept, self.params.detect_window), self.latency)

        t_us = delay(m, self.i.payload.t_us)
        start_us, started = Signal(32, reset_less=True), Signal()
        with m.If(ends[1] | ~started):
            m.d.sync += [start_us.eq(t_us), started.eq(valid)]
        timed = flags(m, valid & started & delay(m, expiry_us != 0), 2)[-1]
        late = timed & delay(m, delay(m, (t_us - start_us)[:32].as_signed()) > expiry_us)

        stale = Signal()
        m.d.sync += stale.eq((stale | late) & ~ends[3])
        self.answer(
            m,
            reports=delay(m, ends[3] | late & ~stale),
            ends=ends[4],
            expired=delay(m, stale | late),
        )
