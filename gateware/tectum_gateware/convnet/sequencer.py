"""Runs the program, an instruction a pass."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.video.convnet.arithmetic import SEGMENTS
from tectum.video.convnet.grid import BURST_WORDS, INSTRUCTION_WORDS
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.collector import Collector
from tectum_gateware.convnet.tile import Tile
from tectum_gateware.lib.delay import delay

# From an instruction's last word: until the registers that follow it have settled, and until the
# reader has started afresh.
_BEGIN_CYCLES, _RUN_CYCLES = 3, 7


class Sequencer(wiring.Component):
    """Fetches an `instruction`, pulses `begin`, and holds it while `running`, until it is `done`.

    `start` begins a job, which is `busy` until its last pass. It `wants` bursts of the program,
    until the reader has `asked` for them, and gets each `word` when that is `valid`. Those after an
    instruction are a `table` and its `channels`, and then the pass `has_settings`.

    Every other block starts afresh whenever `running` is low. `clear` abandons the job, and so does
    a read that the memory has `refused`. After that or a reset, no pass starts until the bus is
    `quiet` and whatever was in the tiles has drained away.
    """

    def __init__(self, params: ConvnetParams) -> None:
        self.drain_cycles = 2 * params.tiles + Tile.latency + Collector.latency + 8
        super().__init__(
            {
                "start": In(1),
                "clear": In(1),
                "refused": In(1),
                "empty": In(1),
                "done": In(1),
                "quiet": In(1),
                "wants": Out(1),
                "asked": In(1),
                "valid": In(1),
                "word": In(payloads.WORD_BITS),
                "instruction": Out(payloads.INSTRUCTION),
                "table": Out(payloads.word_write(SEGMENTS)),
                "channels": Out(payloads.word_write(params.channels)),
                "has_settings": Out(1),
                "busy": Out(1),
                "enabled": Out(1),
                "begin": Out(1),
                "running": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        abandons = Signal()
        m.d.sync += abandons.eq(self.enabled & (self.clear | self.refused))
        draining = Signal(range(-1, self.drain_cycles + 1), init=self.drain_cycles)
        drained = draining[-1]
        with m.If(abandons):
            m.d.sync += draining.eq(self.drain_cycles)
        with m.Elif(~drained):
            m.d.sync += draining.eq(draining - 1)

        # The next instruction is due, and then is being fetched.
        due = Signal()
        fetch = Signal()
        settling = Signal(_RUN_CYCLES)
        ends = self.running & self.done
        starts = ~self.busy & self.start & ~self.clear
        stops = abandons | self.empty | ends & self.instruction.final
        is_over = ~self.enabled & drained & self.quiet
        m.d.sync += [
            self.enabled.eq(starts | self.enabled & ~stops),
            self.busy.eq(starts | self.busy & ~is_over),
            due.eq(starts | self.enabled & (ends | due & ~drained)),
            fetch.eq(due & drained & self.enabled),
            settling.eq(Cat(self._receive(m, fetch), settling)),
            self.running.eq(settling[-1] | self.running & ~self.done),
        ]
        m.d.comb += self.begin.eq(settling[_BEGIN_CYCLES])

        wanted = Signal.like(self.instruction.setting_bursts)
        with m.If(fetch):
            m.d.sync += wanted.eq(1)
        with m.Elif(self.begin):
            m.d.sync += wanted.eq(self.instruction.setting_bursts)
        with m.Elif(self.asked):
            m.d.sync += wanted.eq(wanted - 1)
        m.d.sync += self.wants.eq(wanted.any())
        with m.If(~self.enabled):
            m.d.sync += [each.eq(0) for each in (wanted, settling, self.running)]
        return m

    def _receive(self, m: Module, fetch: Signal) -> Signal:
        """Sort the words that come after `fetch`. Returns a pulse once the instruction is whole."""
        beat_bits, bursts = exact_log2(BURST_WORDS), self.instruction.setting_bursts
        # It counts up to 0 over the instruction, and on from there over the settings.
        place = Signal(range(-BURST_WORDS, BURST_WORDS << len(bursts)), reset_less=True)
        with m.If(fetch):
            m.d.sync += place.eq(-BURST_WORDS)
        with m.Elif(self.valid):
            m.d.sync += place.eq(place + 1)
        is_instruction, is_table = place[-1], ~place[exact_log2(SEGMENTS) :].any()
        word = delay(m, self.word)
        m.d.comb += [self.table.word.eq(word), self.channels.word.eq(word)]
        m.d.sync += [
            self.table.valid.eq(self.valid & is_table),
            self.table.index.eq(place),
            self.channels.valid.eq(self.valid & ~is_instruction & ~is_table),
            self.channels.index.eq(place - SEGMENTS),
            self.has_settings.eq(place[beat_bits:] == bursts),
        ]
        words = Signal(INSTRUCTION_WORDS * payloads.WORD_BITS, reset_less=True)
        shifts = delay(m, self.valid & is_instruction)
        with m.If(shifts):
            m.d.sync += words.eq(Cat(words[payloads.WORD_BITS :], word))
        m.d.comb += self.instruction.eq(words)
        return delay(m, self.valid & is_instruction & place[:beat_bits].all())
