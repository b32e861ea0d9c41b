"""The whole ConvNet accelerator."""

from itertools import pairwise

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.collector import Collector
from tectum_gateware.convnet.dispatcher import Dispatcher
from tectum_gateware.convnet.read_dma import ReadDma
from tectum_gateware.convnet.sequencer import Sequencer
from tectum_gateware.convnet.tile import Tile
from tectum_gateware.convnet.weight_buffer import WeightBuffer
from tectum_gateware.convnet.write_dma import WriteDma
from tectum_gateware.lib.axi import Axi
from tectum_gateware.lib.delay import delay


class Accelerator(wiring.Component):
    """Runs a compiled network on `chips` chips in memory, and matches `Network.run` bit for bit.

    `m_axi` reaches the chips at `input_address`, the program, the weights and the maps at
    `work_address`, and the results at `output_address`. Nothing of a network stays on chip.

    Pulse `start`, and hold the job's inputs until `busy` falls; `predict_cycles` says when. The
    addresses are multiples of 128. `clear` abandons a job. So does a read that the bus refuses,
    since it may be of the program. `fault` tells of any error, until the next job.
    """

    m_axi: Out(Axi)
    input_address: In(32)
    output_address: In(32)
    work_address: In(32)
    chips: In(payloads.CHIPS_BITS)
    start: In(1)
    clear: In(1)
    busy: Out(1)
    fault: Out(1)

    def __init__(self, params: ConvnetParams) -> None:
        self.params = params
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m, params = Module(), self.params
        m.submodules.sequencer = sequencer = Sequencer(params)
        m.submodules.reader = reader = ReadDma(params)
        m.submodules.weights = weights = WeightBuffer(params)
        m.submodules.dispatcher = dispatcher = Dispatcher(params)
        m.submodules.collector = collector = Collector(params)
        m.submodules.writer = writer = WriteDma(params)

        for block in reader, dispatcher, collector, writer:
            m.d.comb += block.instruction.eq(sequencer.instruction)
            m.d.comb += block.running.eq(sequencer.running)
        more_chips = delay(m, self.chips - 1)
        for dma in reader, writer:
            self._share_bus(m, dma.axi)
            for name in "input_address", "output_address", "work_address":
                m.d.comb += getattr(dma.job, name).eq(getattr(self, name))
            m.d.comb += dma.job.more_chips.eq(more_chips)
        wiring.connect(m, sequencer.table, collector.table)
        wiring.connect(m, sequencer.channels, collector.channels)
        for made, kept in zip(collector.banks, writer.banks, strict=True):
            wiring.connect(m, made, kept)

        m.d.comb += [
            sequencer.start.eq(self.start),
            sequencer.clear.eq(self.clear),
            sequencer.refused.eq(reader.fault),
            sequencer.empty.eq(more_chips[-1]),
            sequencer.done.eq(delay(m, dispatcher.finished & reader.all_arrived & writer.finished)),
            sequencer.quiet.eq(delay(m, reader.quiet & writer.quiet)),
            sequencer.asked.eq(reader.asked_program),
            sequencer.valid.eq(reader.program),
            sequencer.word.eq(reader.fill.word),
            self.busy.eq(sequencer.busy),
            reader.enabled.eq(sequencer.enabled),
            reader.begin.eq(sequencer.begin),
            reader.wants_program.eq(sequencer.wants),
            reader.needed_from.eq(dispatcher.needed_from),
            reader.skip_rest.eq(dispatcher.finished),
            weights.busy.eq(sequencer.busy),
            weights.valid.eq(reader.weight),
            weights.word.eq(reader.fill.word),
            weights.step.eq(dispatcher.weight_step),
            dispatcher.more_chips.eq(more_chips),
            dispatcher.arrived.eq(reader.arrived),
            dispatcher.all_arrived.eq(reader.all_arrived),
            dispatcher.has_constants.eq(delay(m, reader.has_weights & sequencer.has_settings)),
            dispatcher.drained.eq(writer.drained),
            writer.committed.eq(collector.committed),
        ]
        with m.If(self.start & ~self.busy):
            m.d.sync += self.fault.eq(0)
        with m.Elif(reader.fault | writer.fault):
            m.d.sync += self.fault.eq(1)

        first = self._chain_tiles(m)
        wiring.connect(m, reader.fill, first.i.fill)
        wiring.connect(m, first.ahead, collector.results)
        m.d.comb += [first.i.origin.eq(dispatcher.origin), first.i.step.eq(dispatcher.step)]
        for name in first.i.frame.shape().members:
            m.d.comb += first.i.frame[name].eq(delay(m, sequencer.instruction[name], name=name))
        for operands, given in zip(first.i.weights, weights.weights, strict=True):
            m.d.comb += payloads.assign(operands, given)
        return m

    def _share_bus(self, m: Module, part: wiring.PureInterface) -> None:
        for name, member in part.signature.members.items():
            inner, outer = getattr(part, name), getattr(self.m_axi, name)
            m.d.comb += outer.eq(inner) if member.flow == Out else inner.eq(outer)

    def _chain_tiles(self, m: Module) -> Tile:
        tiles = [Tile(self.params) for _ in range(self.params.tiles)]
        for number, tile in enumerate(tiles):
            m.submodules[f"tile_{number}"] = tile
        for earlier, later in pairwise(tiles):
            wiring.connect(m, earlier.o, later.i)
            wiring.connect(m, later.ahead, earlier.behind)
        return tiles[0]
