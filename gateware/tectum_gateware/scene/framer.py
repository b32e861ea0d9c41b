"""Gives each frame a bank of the store, or skips it."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from tectum.events.scene.params import FrameParams
from tectum_gateware.lib.delay import delay
from tectum_gateware.scene.slicer import sliced


class Framer(wiring.Component):
    """Takes a word a clock at `i`, if `admits`. A clock later it is at `o`, with its `bank`.

    When a frame closes, the next takes the other bank if that has been `drained`. If not, the next
    frame is skipped; or if `waits`, the word that would close this one stays at `i`.
    With the word that closes a frame comes `closed` if it was counted, and else `skipped`.
    """

    def __init__(self, params: FrameParams) -> None:
        word: data.StructLayout = sliced(params)
        pulses = dict.fromkeys(("bank", "closed", "skipped"), Out(1))
        super().__init__(
            {"i": In(stream.Signature(word)), "o": Out(stream.Signature(word, always_ready=True))}
            | dict.fromkeys(("admits", "waits", "drained"), In(1))
            | pulses
        )

    def elaborate(self, platform: object) -> Module:
        m, word = Module(), self.i.payload
        bank = Signal()
        counting = Signal(init=1)
        # A bit for each bank that is clear and unused.
        spare = Signal(2, init=0b01)
        would_close = word.ends | word.expired
        m.d.comb += self.i.ready.eq(self.admits & ~(would_close & self.waits & ~spare[0]))
        taken = self.i.valid & self.i.ready
        closes = taken & would_close
        claims = closes & spare[0]
        with m.If(closes):
            m.d.sync += [counting.eq(spare[0]), bank.eq(bank ^ spare[0])]
        with m.If(claims != self.drained):
            m.d.sync += spare.eq(Mux(claims, spare >> 1, spare << 1 | 1))

        # A word that finds a frame expired belongs to the next.
        is_counted = delay(m, taken & Mux(word.expired, spare[0], counting))
        late = delay(m, word)
        m.d.comb += self.o.payload.eq(late)
        m.d.comb += self.o.payload.channels.eq(Mux(is_counted, late.channels, 0))
        m.d.sync += [
            self.o.valid.eq(taken),
            self.bank.eq(bank ^ word.expired),
            self.closed.eq(closes & counting),
            self.skipped.eq(closes & ~counting),
        ]
        return m
