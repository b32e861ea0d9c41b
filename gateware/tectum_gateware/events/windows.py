"""Detection windows and their expiry."""

from amaranth import Module, Mux, Signal

from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import loaded_settings
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.delay import delay, flags, wire


class Windows(Pipeline):
    """Marks the word that `ends` a window, and the first word after one has `expired`.

    Events pass from `i` to `o` in 2 clocks.

    Matches `tectum.events.stages.windows.Windows`. An expiry moves the start that the very next
    word is held against, so that loop has one clock. Each word therefore brings the earliest and
    the latest time that a window starting with it would allow, which leaves only a subtraction's
    sign to wait for.
    """

    latency = 2
    takes = staticmethod(payloads.event)
    gives = staticmethod(payloads.windowed)

    def build(self, m: Module) -> None:
        expiry_us, now_us = (
            loaded_settings(m, self.load, self.writes).expiry_us,
            self.i.payload.t_us,
        )
        valid = flags(m, self.taken, 1)[-1]
        kept = flags(m, self.kept, 1)[-1]
        t_us = delay(m, now_us)

        earliest_us = Signal(32, reset_less=True)
        latest_us = Signal(32, reset_less=True)
        running = Signal()
        filled = Signal(range(self.params.detect_window))
        last = Signal()
        outside = (latest_us - t_us)[31] | (t_us - earliest_us)[31]
        expired = wire(m, valid & running & outside)
        before_us, after_us = (delay(m, at[:32]) for at in (now_us - expiry_us, now_us + expiry_us))
        with m.If(~running | kept & last | expired):
            m.d.sync += [earliest_us.eq(before_us), latest_us.eq(after_us)]
        m.d.sync += running.eq((kept | running & ~expired) & delay(m, expiry_us != 0))

        with m.If(expired):
            m.d.sync += [filled.eq(kept), last.eq(0)]
        with m.Elif(kept):
            m.d.sync += [
                filled.eq(Mux(last, 0, filled + 1)),
                last.eq(filled == self.params.detect_window - 2),
            ]
        self.answer(m, ends=delay(m, kept & last & ~expired), expired=delay(m, expired))
