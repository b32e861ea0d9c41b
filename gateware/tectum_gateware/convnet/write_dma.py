"""The output buffer, and the DMA that empties it over the write channels of the AXI port."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.video.convnet.grid import BURST_WORDS, WORD_BYTES
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.burst_walker import BurstWalker
from tectum_gateware.lib.arithmetic import is_below
from tectum_gateware.lib.axi import Axi
from tectum_gateware.lib.delay import delay, flags
from tectum_gateware.lib.offer import offer
from tectum_gateware.lib.queue import Queue
from tectum_gateware.lib.ram import read_word

_OPEN_WRITES = 16
# A burst is announced while fewer words than this wait for the bus. It and those still on their
# way then fit the queue, and it arrives before the queue has run dry.
_LOW_WORDS = 8
_QUEUE_WORDS = 31
# The buffer, its output register, and the choice between its banks.
_READ_LATENCY = 3


class WriteDma(wiring.Component):
    """Writes `committed` words where the `instruction`'s pattern says, one every second clock.

    `banks` fill its buffer while a pass of the `job` is `running`, and the words leave through
    `axi`. `drained` counts those that have left the buffer. It is `quiet` with no write open, and
    `finished` when that is so after the pass's last. `fault` tells of an error.

    A burst's words are all in the buffer before it is announced, so it always ends by itself.
    """

    def __init__(self, params: ConvnetParams) -> None:
        self.depth = params.output_words
        super().__init__(
            {
                "axi": Out(payloads.channels(Axi, "aw", "w", "b")),
                "job": In(payloads.Job),
                "instruction": In(payloads.INSTRUCTION),
                "running": In(1),
                "banks": payloads.output_banks(params).flip(),
                "committed": In(payloads.output_count(params)),
                "drained": Out(payloads.output_count(params)),
                "quiet": Out(1),
                "finished": Out(1),
                "fault": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, axi = Module(), self.axi
        m.submodules.walker = walker = BurstWalker()
        m.submodules.queue = queue = Queue(payloads.WORD_BITS + 1, _QUEUE_WORDS)
        wiring.connect(m, wiring.flipped(self.job), walker.job)
        m.d.comb += walker.pattern.eq(self.instruction.write)
        m.d.sync += walker.restart.eq(~self.running)

        announced = Signal.like(self.committed)
        opened = Signal(range(_OPEN_WRITES + 1))
        sending = Signal()
        waiting = delay(m, (self.committed - announced)[: len(announced)])
        is_whole = delay(m, is_below(walker.more_beats, waiting)) & delay(
            m, walker.valid & self.running
        )
        has_room = delay(m, (queue.level < _LOW_WORDS) & ~opened[-1])
        # For three clocks after a burst, `is_whole` is still about that one.
        is_stale = Signal()
        announces = is_whole & has_room & ~is_stale & ~sending & ~axi.awvalid
        m.d.sync += walker.taken.eq(announces)
        m.d.sync += is_stale.eq(announces | Cat(flags(m, walker.taken, 1)).any())
        offer(m, axi.awvalid, axi.awready, walker.taken)
        with m.If(walker.taken):
            m.d.sync += axi.awaddr.eq(walker.address << exact_log2(WORD_BYTES))
            m.d.sync += axi.awlen.eq(walker.more_beats)
            m.d.sync += announced.eq(
                (Cat(Const(1), announced) + Cat(Const(1), walker.more_beats))[1:]
            )
        self._send(m, walker, sending, queue)
        with m.If(walker.restart):
            m.d.sync += [announced.eq(0), self.drained.eq(0)]

        answered = Signal()
        m.d.comb += axi.bready.eq(1)
        m.d.sync += [answered.eq(axi.bvalid), self.fault.eq(answered & delay(m, axi.bresp[1]))]
        with m.If(walker.taken != answered):
            m.d.sync += opened.eq(opened + Mux(answered, -1, 1))
        m.d.sync += self.quiet.eq((opened == 0) & ~walker.taken)
        m.d.sync += self.finished.eq(walker.exhausted & self.quiet)
        return m

    def _send(self, m: Module, walker: BurstWalker, sending: Signal, queue: Queue) -> None:
        """Move each burst's words to the queue, a word a clock, and from there to the bus."""
        left = Signal(range(BURST_WORDS), reset_less=True)
        m.d.sync += left.eq(Mux(walker.taken, walker.more_beats, left - 1))
        m.d.sync += sending.eq(walker.taken | sending & left.any())
        with m.If(sending):
            m.d.sync += self.drained.eq(self.drained + 1)
        index: Value = self.drained[1:]
        even, odd = (
            delay(m, read_word(m, self.depth // 2, payloads.as_write(x), index)) for x in self.banks
        )
        word = delay(m, Mux(delay(m, self.drained[0], _READ_LATENCY - 1), odd, even))
        last = delay(m, ~left.any(), _READ_LATENCY)
        m.d.comb += queue.i.valid.eq(flags(m, sending, _READ_LATENCY)[-1])
        m.d.comb += [queue.i.payload.eq(Cat(word, last)), queue.o.ready.eq(~self.axi.wvalid)]

        offer(m, self.axi.wvalid, self.axi.wready, queue.o.valid & ~self.axi.wvalid)
        with m.If(~self.axi.wvalid):
            m.d.sync += Cat(self.axi.wdata, self.axi.wlast).eq(queue.o.payload)
