"""Fetches input maps and weights over the read channels of the AXI port."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.video.convnet.params import (
    BURST_BYTES,
    BURST_WORDS,
    MAX_MEMORY_BYTES,
    OPEN_READS,
    WORD_BYTES,
    ConvnetParams,
)
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.loop import Loop
from tectum_gateware.convnet.payloads import POSITION
from tectum_gateware.lib.axi import Axi
from tectum_gateware.lib.delay import delay

_BURST_BITS, _BEAT_BITS = exact_log2(BURST_BYTES), exact_log2(BURST_WORDS)
_WORDS = range(2 * MAX_MEMORY_BYTES // WORD_BYTES)


class _Stream:
    """Counts of the bursts asked for and the words received, from `base`, until `restart`."""

    def __init__(self, m: Module, base: Value, restart: Value) -> None:
        self.asks = Signal()
        self.receives = Signal()
        self.words = Signal(_WORDS)
        self.bursts = Signal(len(self.words) - _BEAT_BITS)
        self.next_burst = delay(m, (base + self.bursts)[: 32 - _BURST_BITS])
        for count, advance in (self.bursts, self.asks), (self.words, self.receives):
            with m.If(restart):
                m.d.sync += count.eq(0)
            with m.Elif(advance):
                m.d.sync += count.eq(count + 1)


class ReadDma(wiring.Component):
    """Reads whole bursts, and only those that have room on chip, so that it never stalls the bus.

    While the `job` is `busy` it reads through `axi`. Words of the running `instruction`'s maps go
    to `fill`, and others are marked as a `weight`. Maps have `arrived` up to a position, and may
    overwrite those before `needed_from`. It is `quiet` with no read open, and `fault` tells of an
    error.

    A pass's maps go first. The weights of the whole job are one stream, which takes the clocks
    that are left and runs as far ahead as each instruction allows.
    """

    def __init__(self, params: ConvnetParams) -> None:
        self.line_bytes = params.line_bytes
        super().__init__(
            {
                "axi": Out(payloads.channels(Axi, "ar", "r")),
                "job": In(payloads.Job),
                "instruction": In(payloads.INSTRUCTION),
                "busy": In(1),
                "running": In(1),
                "needed_from": In(POSITION),
                # With `skip_rest`, the maps' remaining words need no room.
                "skip_rest": In(1),
                "fill": Out(payloads.word_write(params.line_bytes // WORD_BYTES)),
                # `fill.word` is a word of weights.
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
        job, instruction = self.job, self.instruction
        area = delay(m, Mux(instruction.from_chips, job.input_address, job.work_address))
        maps = _Stream(m, delay(m, area[_BURST_BITS:] + instruction.source_burst), ~self.running)
        weights = _Stream(m, job.work_address[_BURST_BITS:], ~self.busy)

        total, counted = self._count_words(m)
        room = delay(m, (self.needed_from + self.line_bytes).shift_right(_BURST_BITS))
        remain = delay(m, Cat(Const(0, _BEAT_BITS), maps.bursts) < total)
        wants_maps = remain & (delay(m, maps.bursts < room) | self.skip_rest)
        wants_weights = delay(m, weights.bursts < instruction.weight_bursts_allowed)
        self._request(m, maps, weights, wants_maps, wants_weights)

        whole = maps.words[_BEAT_BITS:]
        m.d.comb += [
            self.fill.valid.eq(maps.receives),
            self.fill.index.eq(maps.words),
            self.fill.word.eq(delay(m, self.axi.rdata, 2)),
            self.weight.eq(weights.receives),
            self.arrived.eq(whole << _BURST_BITS),
        ]
        m.d.sync += [
            self.all_arrived.eq(counted & (whole << _BEAT_BITS >= total)),
            self.has_weights.eq(weights.words[_BEAT_BITS:] >= instruction.weight_bursts_needed),
            self.fault.eq(self.axi.rvalid & self.axi.rresp[1]),
        ]
        return m

    def _count_words(self, m: Module) -> tuple[Signal, Signal]:
        """The words of all chips' maps, added up a chip a clock, and whether that is done."""
        total = Signal(_WORDS)
        counted = Signal()
        chip = Loop(m, self.job.more_chips, ~counted, ~self.running)
        with m.If(~self.running):
            m.d.sync += [total.eq(0), counted.eq(0)]
        with m.Elif(~counted):
            m.d.sync += [total.eq(total + self.instruction.chip_words), counted.eq(chip.last)]
        return total, counted

    def _request(
        self, m: Module, maps: _Stream, weights: _Stream, wants_maps: Value, wants_weights: Value
    ) -> None:
        """Ask at most every third clock, by when the counts above have caught up."""
        axi, counts = self.axi, range(2 * OPEN_READS)
        asked = Signal(counts)
        answered = Signal(counts)
        is_map = Signal(OPEN_READS)
        full = delay(m, (asked - answered)[len(asked) - 1])
        asking = maps.asks | weights.asks
        free = self.running & ~axi.arvalid & ~asking & ~full
        m.d.sync += [
            maps.asks.eq(free & wants_maps),
            weights.asks.eq(free & ~wants_maps & wants_weights),
            axi.arvalid.eq(asking | axi.arvalid & ~axi.arready),
        ]
        with m.If(asking):
            m.d.sync += axi.araddr.eq(
                Mux(maps.asks, maps.next_burst, weights.next_burst) << _BURST_BITS
            )
            m.d.sync += [asked.eq(asked + 1), is_map.bit_select(asked[:-1], 1).eq(maps.asks)]
        m.d.comb += [axi.arlen.eq(BURST_WORDS - 1), axi.rready.eq(1)]

        valid = Signal()
        last = delay(m, axi.rlast)
        m.d.sync += valid.eq(axi.rvalid)
        for_maps = is_map.bit_select(answered[:-1], 1)
        m.d.sync += [maps.receives.eq(valid & for_maps), weights.receives.eq(valid & ~for_maps)]
        with m.If(valid & last):
            m.d.sync += answered.eq(answered + 1)
        m.d.sync += self.quiet.eq((asked == answered) & ~asking)
