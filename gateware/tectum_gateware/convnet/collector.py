"""From the tiles' sums to words of the output buffer."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.video.convnet.arithmetic import SEGMENTS
from tectum.video.convnet.grid import ALUS, GROUP_CHANNELS, TOTAL_WORDS
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.alu import Alu
from tectum_gateware.convnet.loop import Loop
from tectum_gateware.convnet.mapper import Mapper
from tectum_gateware.lib.delay import crisp_delay, delay
from tectum_gateware.lib.load_port import RegionWrite
from tectum_gateware.lib.ram import read_word

_ROM_LATENCY = 2
# From a sum to its total, and to its activation.
_TOTAL_LATENCY = _ROM_LATENCY + 1
_OUTPUT_LATENCY = _ROM_LATENCY + Alu.latency + Mapper.latency


class Collector(wiring.Component):
    """Scales and maps each sum, and files it by pixel, though the sums arrive by group.

    While `running` an `instruction`, it takes the tiles' `results` without ever stalling, and
    writes the `banks` of the output buffer. `table` and `channels` bring the pass's settings.

    `committed` counts the words of whole rounds.
    """

    latency = _OUTPUT_LATENCY + 2

    def __init__(self, params: ConvnetParams) -> None:
        self.params = params
        super().__init__(
            {
                "table": In(payloads.word_write(SEGMENTS)),
                "channels": In(payloads.word_write(params.channels)),
                "instruction": In(payloads.INSTRUCTION),
                "running": In(1),
                "results": In(payloads.results(params)),
                "banks": payloads.output_banks(params),
                "committed": Out(payloads.output_count(params)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        instruction, results = self.instruction, self.results
        high = Signal()
        m.d.sync += high.eq(results.valid & ~high & self.running)
        group = Loop(m, instruction.more_groups, results.last, ~self.running)
        number = group.offset(range(self.params.channels // GROUP_CHANNELS), 1)
        totals, outputs = self._half_group(m, Cat(high, number))

        # Totals are ready long before activations, and so need no registers to wait in.
        gives_totals = delay(m, instruction.totals)
        marks = Cat(results.valid & self.running, high, results.last, group.wraps)
        early = delay(m, marks, _TOTAL_LATENCY - 1)
        late = delay(m, early, _OUTPUT_LATENCY - _TOTAL_LATENCY)
        valid, is_high, ends_group, ends_round = delay(m, Mux(gives_totals, early, late))
        place, whole = self._place(m, is_high, ends_group, ends_round)
        m.d.sync += self.committed.eq(Mux(gives_totals, whole << exact_log2(TOTAL_WORDS), whole))

        activations = Cat(delay(m, outputs), outputs)
        index = delay(m, Mux(gives_totals, Cat(is_high, place), place[1:]))
        for odd, bank in enumerate(self.banks):
            pair = totals.word_select(odd, payloads.WORD_BITS)
            m.d.comb += bank.word.eq(delay(m, Mux(gives_totals, pair, activations)))
            m.d.comb += bank.valid.eq(
                delay(m, Mux(gives_totals, valid, is_high & (place[0] == odd)))
            )
            m.d.comb += bank.index.eq(index)
        return m

    def _place(
        self, m: Module, ends_pixel: Value, ends_group: Value, ends_round: Value
    ) -> tuple[Signal, Signal]:
        """Where this pixel's group goes, and how many groups the whole rounds have made."""
        place = Signal.like(self.committed)
        column = Signal.like(self.committed)
        whole = Signal.like(self.committed)
        groups = delay(m, self.instruction.more_groups + 1)
        with m.If(~self.running):
            m.d.sync += [signal.eq(0) for signal in (place, column, whole)]
        with m.Elif(ends_round):
            m.d.sync += [signal.eq(place + 1) for signal in (place, column, whole)]
        with m.Elif(ends_group):
            m.d.sync += [place.eq(column + 1), column.eq(column + 1)]
        with m.Elif(ends_pixel):
            m.d.sync += place.eq(place + groups)
        return place, whole

    def _half_group(self, m: Module, index: Value) -> tuple[Value, Value]:
        """The totals and the activations of the four channels at `index`."""
        write, low = payloads.as_write(self.channels, payloads.CHANNEL.size), exact_log2(ALUS)
        totals, outputs = [], []
        for lane, pooled in enumerate(self.results.sums):
            m.submodules[f"alu_{lane}"] = alu = Alu()
            m.submodules[f"mapper_{lane}"] = mapper = Mapper()
            own = RegionWrite(write.en & (write.index[:low] == lane), write.index[low:], write.word)
            channel = read_word(m, self.params.channels // ALUS, own, index, in_luts=True)
            wiring.connect(m, wiring.flipped(self.table), mapper.table)
            m.d.comb += [
                alu.sum.eq(crisp_delay(m, pooled, _ROM_LATENCY)),
                alu.channel.eq(delay(m, channel, _ROM_LATENCY - 1)),
                mapper.level.eq(alu.level),
            ]
            totals.append(alu.total)
            outputs.append(mapper.output)
        return Cat(totals), Cat(outputs)
