"""Stores a frame where the accelerator reads its input."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.video.convnet.grid import BURST_BYTES, BURST_WORDS, WORD_BYTES
from tectum_gateware.convnet import payloads
from tectum_gateware.lib.axi import Axi
from tectum_gateware.lib.delay import flags
from tectum_gateware.lib.offer import offer


class FrameWriter(wiring.Component):
    """After `start`, writes so many whole `bursts` of the words at `i`, from `address` on.

    It is `busy` until the last is in memory. `fault` pulses if the memory refuses one. After
    `abandon` it ends the bursts that it has announced, whatever `i` holds.
    """

    i: In(stream.Signature(8 * WORD_BYTES))
    axi: Out(payloads.channels(Axi, "aw", "w", "b"))
    address: In(32)
    start: In(1)
    abandon: In(1)
    busy: Out(1)
    fault: Out(1)

    def __init__(self, bursts: int) -> None:
        self._bursts = bursts
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m, axi = Module(), self.axi
        left = Signal(range(self._bursts + 1))
        unanswered = Signal(range(self._bursts + 1))
        unsent = Signal(2)
        announces = Signal()
        abandoned = Signal()
        # One burst is announced while the one before it is sent.
        m.d.sync += announces.eq(left.any() & ~unsent[1] & ~announces & ~axi.awvalid & ~abandoned)
        offer(m, axi.awvalid, axi.awready, announces)
        m.d.comb += [axi.awlen.eq(BURST_WORDS - 1), axi.bready.eq(1)]
        with m.If(self.start):
            m.d.sync += [left.eq(self._bursts), axi.awaddr.eq(self.address - BURST_BYTES)]
            m.d.sync += abandoned.eq(0)
        with m.Elif(announces):
            m.d.sync += [left.eq(left - 1), axi.awaddr.eq(axi.awaddr + BURST_BYTES)]
        with m.If(self.abandon):
            m.d.sync += abandoned.eq(1)

        beat = Signal(exact_log2(BURST_WORDS))
        is_free = unsent.any() & ~axi.wvalid
        sends = is_free & (self.i.valid | abandoned)
        m.d.comb += self.i.ready.eq(is_free)
        offer(m, axi.wvalid, axi.wready, sends)
        with m.If(~axi.wvalid):
            m.d.sync += [axi.wdata.eq(self.i.payload), axi.wlast.eq(beat.all())]
        m.d.sync += [beat.eq(beat + sends), unsent.eq(unsent + announces - (sends & beat.all()))]

        answered = flags(m, axi.bvalid, 1)[-1]
        with m.If(announces != answered):
            m.d.sync += unanswered.eq(unanswered + Mux(answered, -1, 1))
        m.d.sync += self.busy.eq(
            self.start | announces | unanswered.any() | left.any() & ~abandoned
        )
        m.d.sync += self.fault.eq(axi.bvalid & axi.bresp[1])
        return m
