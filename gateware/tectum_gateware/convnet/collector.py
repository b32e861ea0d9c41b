"""From the tiles' sums to words of the output buffer."""

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.video.convnet.params import ALUS, ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.alu import Alu
from tectum_gateware.convnet.loop import Loop
from tectum_gateware.convnet.mapper import Mapper
from tectum_gateware.lib.delay import crisp_delay, delay
from tectum_gateware.lib.load_port import LoadPort, RegionWrite, decode_writes
from tectum_gateware.lib.ram import read_word

_ROM_LATENCY = 2


class Collector(wiring.Component):
    """Scales and maps each sum, and files it by pixel, though the sums arrive by group.

    While `running` an `instruction`, it takes the tiles' `results` without ever stalling, and
    writes `words` into the output buffer. `load` fills the channels' and the mapper's memories.

    `committed` counts the words of whole rounds, and `rounds` those rounds.
    """

    latency = _ROM_LATENCY + Alu.latency + Mapper.latency + 2

    def __init__(self, params: ConvnetParams, writes: np.ndarray | None = None) -> None:
        self.params, self.writes = params, writes
        super().__init__(
            {
                "load": In(LoadPort),
                "instruction": In(payloads.INSTRUCTION),
                "running": In(1),
                "results": In(payloads.results(params)),
                "words": Out(payloads.word_write(params.output_words)),
                "committed": Out(payloads.output_count(params)),
                "rounds": Out(payloads.ROUND_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        instruction, results = self.instruction, self.results
        high = Signal()
        m.d.sync += high.eq(results.valid & ~high & self.running)
        group = Loop(m, instruction.more_groups, results.last, ~self.running)
        number = group.offset(len(instruction.first_group), 1, instruction.first_group)
        half = self._half_word(m, Cat(high, number))

        valid, ends_group, ends_round = delay(
            m, Cat(high, results.last, group.wraps), self.latency - 1
        )
        m.d.comb += [self.words.valid.eq(valid), self.words.word.eq(Cat(delay(m, half), half))]
        place = Signal.like(self.committed)
        column = Signal.like(self.committed)
        m.d.comb += self.words.index.eq(place)
        groups = delay(m, instruction.more_groups + 1)
        with m.If(~self.running):
            m.d.sync += [signal.eq(0) for signal in (place, column, self.committed, self.rounds)]
        with m.Elif(ends_round):
            m.d.sync += [signal.eq(place + 1) for signal in (place, column, self.committed)]
            m.d.sync += self.rounds.eq(self.rounds + 1)
        with m.Elif(ends_group):
            m.d.sync += [place.eq(column + 1), column.eq(column + 1)]
        with m.Elif(valid):
            m.d.sync += place.eq(place + groups)
        return m

    def _half_word(self, m: Module, index: Value) -> Signal:
        """The four activations of the channels at `index`, or the first one's total."""
        params, region = self.params, self.params.channel_region
        write, low = decode_writes(m, self.load, region), exact_log2(ALUS)
        channels, tables = region.contents(self.writes), params.mapper_region.contents(self.writes)
        outputs, totals = [], []
        for lane, pooled in enumerate(self.results.sums):
            m.submodules[f"alu_{lane}"] = alu = Alu()
            m.submodules[f"mapper_{lane}"] = mapper = Mapper(params, tables)
            own = RegionWrite(write.en & (write.index[:low] == lane), write.index[low:], write.word)
            channel = read_word(m, region.depth // ALUS, own, index, channels[lane::ALUS])
            wiring.connect(m, wiring.flipped(self.load), mapper.load)
            m.d.comb += [
                alu.sum.eq(crisp_delay(m, pooled, _ROM_LATENCY)),
                alu.channel.eq(delay(m, channel, _ROM_LATENCY - 1)),
                mapper.table.eq(delay(m, self.instruction.table)),
                mapper.level.eq(alu.level),
            ]
            outputs.append(mapper.output)
            totals.append(alu.total)
        total = delay(m, totals[0].as_unsigned(), Mapper.latency)
        return delay(m, Mux(delay(m, self.instruction.totals), total, Cat(outputs)))
