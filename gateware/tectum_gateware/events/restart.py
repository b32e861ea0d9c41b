"""Starting the classifier afresh when an answer expires."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.lib.delay import flags

# By then the blocks' `swept` has fallen, and holds the word back until they are empty.
_RESET_CYCLES = 8


class Restart(wiring.Component):
    """Resets the blocks between the last word before an expiry and the first word after it.

    That word is `waiting` at their door. No stall reaches them, so `drain_cycles` later all earlier
    words have left, and `reset` pulses. Then `done` stays high until the word is `taken`.
    """

    waiting: In(1)
    taken: In(1)
    reset: Out(1)
    done: Out(1)

    def __init__(self, drain_cycles: int) -> None:
        self._drain_cycles = drain_cycles
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        waited = Signal(range(self._drain_cycles + _RESET_CYCLES + 4))
        m.d.sync += [waited.eq(0), self.reset.eq(waited == self._drain_cycles)]
        with m.If(flags(m, self.waiting & ~self.done, 1)[-1]):
            m.d.sync += waited.eq(waited + 1)
        with m.If(waited == self._drain_cycles + _RESET_CYCLES):
            m.d.sync += self.done.eq(1)
        with m.Elif(self.taken):
            m.d.sync += self.done.eq(0)
        return m
