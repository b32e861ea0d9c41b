"""Runs the program, an instruction a pass."""

from collections.abc import Sequence

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.hardware.rom import LOAD_WORD_BITS
from tectum.video.convnet.params import INSTRUCTION_WORDS, ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.collector import Collector
from tectum_gateware.convnet.tile import Tile
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.load_port import LoadPort, decode_writes
from tectum_gateware.lib.ram import read_word

# From the first word's address to `running`: the ROM, and the registers that follow an instruction.
_FETCH_CYCLES = INSTRUCTION_WORDS + 8


class Sequencer(wiring.Component):
    """Fetches an `instruction`, and holds it while `running`, until the pass is `done`.

    `start` begins a job, which is `busy` until its last pass. `load` fills the program.

    Every other block starts afresh whenever `running` is low. After `clear` or a reset, no pass
    starts until the bus is `quiet` and whatever was in the tiles has drained away.
    """

    def __init__(self, params: ConvnetParams, contents: Sequence[int] = ()) -> None:
        self.region, self.contents = params.program_region, contents
        self.drain_cycles = 2 * params.tiles + Tile.latency + Collector.latency + 8
        super().__init__(
            {
                "load": In(LoadPort),
                "start": In(1),
                "clear": In(1),
                "empty": In(1),
                "done": In(1),
                "quiet": In(1),
                "instruction": Out(payloads.INSTRUCTION),
                "busy": Out(1),
                "running": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        draining = Signal(range(-1, self.drain_cycles + 1), init=self.drain_cycles)
        drained = draining[-1]
        with m.If(~drained):
            m.d.sync += draining.eq(draining - 1)

        counter = Signal(range(self.region.depth))
        clock = Signal(range(_FETCH_CYCLES + 1))
        reading = Signal()
        with m.If(reading):
            m.d.sync += counter.eq(counter + 1)
        self._shift_in(m, counter, reading)

        stopping = Signal()
        with m.If(~self.busy):
            m.d.sync += [self.busy.eq(self.start & ~self.clear), counter.eq(0), clock.eq(0)]
        with m.Elif(self.clear):
            m.d.sync += [stopping.eq(1), self.running.eq(0), reading.eq(0)]
            m.d.sync += draining.eq(self.drain_cycles)
        with m.Elif(stopping):
            with m.If(drained & self.quiet):
                m.d.sync += [stopping.eq(0), self.busy.eq(0)]
        with m.Elif(self.empty):
            m.d.sync += self.busy.eq(0)
        with m.Elif(self.running):
            with m.If(self.done):
                m.d.sync += [self.running.eq(0), self.busy.eq(~self.instruction.final), clock.eq(0)]
        with m.Elif(drained):
            m.d.sync += [clock.eq(clock + 1), reading.eq(clock < INSTRUCTION_WORDS)]
            m.d.sync += self.running.eq(clock == _FETCH_CYCLES - 1)
        return m

    def _shift_in(self, m: Module, counter: Signal, reading: Signal) -> None:
        write = decode_writes(m, self.load, self.region)
        word = delay(m, read_word(m, self.region.depth, write, counter, self.contents))
        words = Signal(INSTRUCTION_WORDS * LOAD_WORD_BITS, reset_less=True)
        arrives = delay(m, reading, 2)
        with m.If(arrives):
            m.d.sync += words.eq(Cat(words[LOAD_WORD_BITS:], word))
        m.d.comb += self.instruction.eq(words)
