"""The output buffer, and the 2-D DMA that empties it over the write channels of the AXI port."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.video.convnet.params import BURST_WORDS, WORD_BYTES, ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.lib.axi import Axi
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.load_port import RegionWrite
from tectum_gateware.lib.ram import read_word

_WORD_BITS = exact_log2(WORD_BYTES)
_OPEN_WRITES = 16


class WriteDma(wiring.Component):
    """Writes `committed` words in runs of one pixel's groups, skipping other passes' words.

    `words` fill its buffer while an `instruction` of the `job` is `running`, and leave through
    `axi`. `drained` counts those that have left. It is `quiet` with no write open, and `fault`
    tells of an error.

    A burst's words are all in the buffer before it is announced, so it always ends by itself.
    It stays within an aligned 128 bytes, and so within a page.
    """

    def __init__(self, params: ConvnetParams) -> None:
        self.depth = params.output_words
        super().__init__(
            {
                "axi": Out(payloads.channels(Axi, "aw", "w", "b")),
                "job": In(payloads.Job),
                "instruction": In(payloads.INSTRUCTION),
                "running": In(1),
                "words": In(payloads.word_write(self.depth)),
                "committed": In(payloads.output_count(params)),
                "drained": Out(payloads.output_count(params)),
                "quiet": Out(1),
                "fault": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi, job, instruction = self.axi, self.job, self.instruction
        area = delay(m, Mux(instruction.to_results, job.output_address, job.work_address))
        start = delay(m, area[_WORD_BITS:] + instruction.target_word)
        run, skips = delay(m, instruction.more_groups + 1), delay(m, instruction.skip_words.any())

        address = Signal(32 - _WORD_BITS)
        run_left = Signal.like(run)
        announced = Signal.like(self.committed)
        length = Signal(range(BURST_WORDS + 1))
        waiting = delay(m, (self.committed - announced)[: len(announced)])
        # Rounds commit whole runs, so the rest of a run is always there.
        limit = delay(m, Mux(skips, run_left, waiting))
        opened = Signal(range(_OPEN_WRITES + 1))
        advance = ~axi.wvalid | axi.wready
        with m.If(axi.awready):
            m.d.sync += axi.awvalid.eq(0)
        with m.FSM() as fsm:
            with m.State("WAIT"):
                m.d.sync += length.eq(BURST_WORDS - address[: exact_log2(BURST_WORDS)])
                with m.If(~self.running):
                    m.d.sync += [address.eq(start), run_left.eq(run)]
                    m.d.sync += [announced.eq(0), self.drained.eq(0)]
                with m.Elif(waiting.any() & ~axi.awvalid & ~opened[-1]):
                    m.next = "LIMIT"
            with m.State("LIMIT"):
                with m.If(limit < length):
                    m.d.sync += length.eq(limit)
                m.next = "ANNOUNCE"
            with m.State("ANNOUNCE"):
                m.d.sync += [
                    axi.awvalid.eq(1),
                    axi.awaddr.eq(address << _WORD_BITS),
                    axi.awlen.eq((length - 1)[: exact_log2(BURST_WORDS)]),
                    address.eq(address + length),
                    announced.eq(announced + length),
                    run_left.eq(run_left - length),
                ]
                m.next = "SEND"
            with m.State("SEND"), m.If(advance):
                m.d.sync += [length.eq(length - 1), self.drained.eq(self.drained + 1)]
                with m.If(length == 1):
                    m.next = "SKIP"
            with m.State("SKIP"):
                with m.If(run_left == 0):
                    m.d.sync += [address.eq(address + instruction.skip_words), run_left.eq(run)]
                m.next = "WAIT"
        self._send(m, advance, fsm.ongoing("SEND"), length == 1)

        answered = Signal()
        m.d.comb += axi.bready.eq(1)
        m.d.sync += [answered.eq(axi.bvalid), self.fault.eq(axi.bvalid & axi.bresp[1])]
        m.d.sync += opened.eq(opened + fsm.ongoing("ANNOUNCE") - answered)
        has_work = self.running & waiting.any()
        m.d.comb += self.quiet.eq(fsm.ongoing("WAIT") & ~has_work & (opened == 0))
        return m

    def _send(self, m: Module, advance: Value, valid: Value, last: Value) -> None:
        """The buffer's read and a register behind it, which wait for the bus together."""
        write = RegionWrite(self.words.valid, self.words.index, self.words.word)
        word = read_word(m, self.depth, write, self.drained, enable=advance)
        read_valid = Signal()
        read_last = Signal()
        held = Signal.like(word, reset_less=True)
        with m.If(advance):
            m.d.sync += [read_valid.eq(valid), read_last.eq(last)]
            m.d.sync += [self.axi.wvalid.eq(read_valid), self.axi.wlast.eq(read_last)]
            m.d.sync += held.eq(word)
        m.d.comb += self.axi.wdata.eq(held)
