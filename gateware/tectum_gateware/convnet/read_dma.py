"""Fetches the program, input maps and weights over the read channels of the AXI port."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.video.convnet.grid import (
    BURST_BYTES,
    BURST_WORDS,
    MAX_MEMORY_BYTES,
    OPEN_READS,
    WORD_BYTES,
)
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.burst_walker import BurstWalker
from tectum_gateware.convnet.payloads import POSITION
from tectum_gateware.lib.arithmetic import is_below
from tectum_gateware.lib.axi import Axi
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.offer import offer

_BURST_BITS, _BEAT_BITS, _WORD_BITS = map(exact_log2, (BURST_BYTES, BURST_WORDS, WORD_BYTES))
_WORDS = range(4 * MAX_MEMORY_BYTES // WORD_BYTES)


def _count(m: Module, shape: range, step: Value | int, advance: Value, restart: Value) -> Signal:
    count = Signal(shape)
    with m.If(restart):
        m.d.sync += count.eq(0)
    with m.Elif(advance):
        m.d.sync += count.eq(count + step)
    return count


class ReadDma(wiring.Component):
    """Reads only what has room on chip, so that it never stalls the bus `axi`.

    It works for the `job` while `enabled`. The program's next burst goes first, whenever the
    sequencer `wants_program`. Then come the maps of the `instruction` that was taken on at `begin`
    and is `running`. The weights of the whole job are one stream, which takes the clocks that are
    left and runs as far ahead as each instruction allows.

    Every word comes out at `fill.word`, marked as a map's, as `program` or as a `weight`. Maps have
    `arrived` up to a position, and may overwrite those before `needed_from`. It is `quiet` with no
    read open, and `fault` tells of an error.
    """

    def __init__(self, params: ConvnetParams) -> None:
        self.line_bytes = params.line_bytes
        super().__init__(
            {
                "axi": Out(payloads.channels(Axi, "ar", "r")),
                "job": In(payloads.Job),
                "instruction": In(payloads.INSTRUCTION),
                "enabled": In(1),
                "begin": In(1),
                "running": In(1),
                "wants_program": In(1),
                "asked_program": Out(1),
                "needed_from": In(POSITION),
                # With `skip_rest`, the maps' remaining words need no room.
                "skip_rest": In(1),
                "fill": Out(payloads.word_write(params.line_bytes // WORD_BYTES)),
                "program": Out(1),
                "weight": Out(1),
                "arrived": Out(POSITION),
                "all_arrived": Out(1),
                "has_weights": Out(1),
                "quiet": Out(1),
                "fault": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.walker = walker = BurstWalker()
        asks_weights = Signal()
        bursts = range(_WORDS.stop // BURST_WORDS)
        program_bursts = _count(m, bursts, 1, self.asked_program, ~self.enabled)
        weight_bursts = _count(m, bursts, 1, asks_weights, ~self.enabled)
        weights_start, wants_weights = self._weights(m, weight_bursts)
        wants_maps = self._maps(m, walker)

        work = self.job.work_address[_BURST_BITS:]
        next_program = delay(m, (work + program_bursts)[: len(work)])
        next_weights = delay(m, (weights_start + weight_bursts)[: len(work)])
        whole = Mux(self.asked_program, next_program, next_weights) << _BEAT_BITS
        asking = Signal()
        free = self._bus(m, asking, walker.taken)
        with m.If(asking):
            m.d.sync += self.axi.araddr.eq(Mux(walker.taken, walker.address, whole) << _WORD_BITS)
            m.d.sync += self.axi.arlen.eq(Mux(walker.taken, walker.more_beats, BURST_WORDS - 1))
        m.d.sync += [
            asking.eq(free & (self.wants_program | wants_maps | wants_weights)),
            self.asked_program.eq(free & self.wants_program),
            walker.taken.eq(free & ~self.wants_program & wants_maps),
            asks_weights.eq(free & ~self.wants_program & ~wants_maps & wants_weights),
        ]
        return m

    def _weights(self, m: Module, asked: Signal) -> tuple[Signal, Signal]:
        """The stream's first burst, and whether it wants its next. Both outlast an instruction."""
        instruction, work = self.instruction, self.job.work_address[_BURST_BITS:]
        start = Signal(len(work), reset_less=True)
        allowed = Signal.like(instruction.weight_bursts_allowed)
        with m.If(self.begin):
            m.d.sync += start.eq(work + instruction.weights_burst)
        with m.If(~self.enabled):
            m.d.sync += allowed.eq(0)
        with m.Elif(self.begin):
            m.d.sync += allowed.eq(instruction.weight_bursts_allowed)
        words = _count(m, _WORDS, 1, self.weight, ~self.enabled)
        m.d.sync += self.has_weights.eq(
            ~is_below(words[_BEAT_BITS:], instruction.weight_bursts_needed)
        )
        return start, delay(m, is_below(asked, allowed))

    def _maps(self, m: Module, walker: BurstWalker) -> Signal:
        """Whether the maps want their next burst, of which even the longest would have room."""
        wiring.connect(m, wiring.flipped(self.job), walker.job)
        received = _count(m, _WORDS, 1, self.fill.valid, walker.restart)
        # Adding `more_beats` and a carry needs no adder in front.
        asked = Signal(_WORDS)
        with m.If(walker.restart):
            m.d.sync += asked.eq(0)
        with m.Elif(walker.taken):
            m.d.sync += asked.eq((Cat(Const(1), asked) + Cat(Const(1), walker.more_beats))[1:])
        # The line buffers are rings, and still hold all that did not wrap round.
        has_wrapped = received[exact_log2(self.line_bytes // WORD_BYTES) :].any()
        is_kept = delay(m, self.instruction.same_maps & ~has_wrapped)
        m.d.sync += walker.restart.eq(self.begin & ~is_kept | ~self.enabled)
        m.d.comb += [
            walker.pattern.eq(self.instruction.read),
            self.fill.index.eq(received),
            self.arrived.eq(received << _WORD_BITS),
        ]
        m.d.sync += self.all_arrived.eq(walker.exhausted & ~is_below(received, asked))
        room = delay(
            m, (self.needed_from + (self.line_bytes - BURST_BYTES)).shift_right(_WORD_BITS)
        )
        has_room = ~delay(m, is_below(room, asked))
        return delay(m, self.running & walker.valid) & (has_room | self.skip_rest)

    def _bus(self, m: Module, asking: Signal, for_maps: Signal) -> Value:
        """Whether a request may be made: every third clock at most, so that counts catch up."""
        axi, counts = self.axi, range(2 * OPEN_READS)
        asked = Signal(counts)
        answered = Signal(counts)
        is_map = Signal(OPEN_READS)
        is_program = Signal(OPEN_READS)
        offer(m, axi.arvalid, axi.arready, asking)
        with m.If(asking):
            m.d.sync += asked.eq(asked + 1)
            m.d.sync += is_map.bit_select(asked[:-1], 1).eq(for_maps)
            m.d.sync += is_program.bit_select(asked[:-1], 1).eq(self.asked_program)

        valid = Signal()
        last, refused = delay(m, axi.rlast), delay(m, axi.rresp[1])
        of_maps, of_program = (x.bit_select(answered[:-1], 1) for x in (is_map, is_program))
        m.d.comb += [axi.rready.eq(1), self.fill.word.eq(delay(m, axi.rdata, 2))]
        m.d.sync += [
            valid.eq(axi.rvalid),
            self.fill.valid.eq(valid & of_maps),
            self.program.eq(valid & of_program),
            self.weight.eq(valid & ~of_maps & ~of_program),
            self.fault.eq(valid & refused),
            self.quiet.eq((asked == answered) & ~asking),
        ]
        with m.If(valid & last):
            m.d.sync += answered.eq(answered + 1)
        full = delay(m, (asked - answered)[len(asked) - 1])
        return self.enabled & ~axi.arvalid & ~asking & ~full
