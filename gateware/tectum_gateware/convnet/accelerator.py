"""The whole ConvNet accelerator."""

from itertools import pairwise

import numpy as np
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
from tectum_gateware.lib.load_port import LoadPort


class Accelerator(wiring.Component):
    """Runs a compiled network on `chips` chips in memory, and matches `Network.run` bit for bit.

    `m_axi` reaches the chips at `input_address`, the weights and maps at `work_address`, and the
    results at `output_address`. `load` fills the ROMs.

    Pulse `start`, and hold the job's inputs until `busy` falls; `predict_cycles` says when. The
    addresses are multiples of 128. `clear` abandons a job, and `fault` says that the bus answered
    with an error during the last one. `writes` are the ROMs' initial contents.
    """

    m_axi: Out(Axi)
    load: In(LoadPort)
    input_address: In(32)
    output_address: In(32)
    work_address: In(32)
    chips: In(payloads.CHIPS_BITS)
    start: In(1)
    clear: In(1)
    busy: Out(1)
    fault: Out(1)

    def __init__(self, params: ConvnetParams, writes: np.ndarray | None = None) -> None:
        self.params, self.writes = params, writes
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m, params = Module(), self.params
        program = params.program_region.contents(self.writes)
        m.submodules.sequencer = sequencer = Sequencer(params, program)
        m.submodules.reader = reader = ReadDma(params)
        m.submodules.weights = weights = WeightBuffer(params)
        m.submodules.dispatcher = dispatcher = Dispatcher(params)
        m.submodules.collector = collector = Collector(params, self.writes)
        m.submodules.writer = writer = WriteDma(params)

        for block in reader, dispatcher, collector, writer:
            m.d.comb += block.instruction.eq(sequencer.instruction)
            m.d.comb += block.running.eq(sequencer.running)
        for block in sequencer, collector:
            wiring.connect(m, wiring.flipped(self.load), block.load)
        more_chips = delay(m, self.chips - 1)
        for dma in reader, writer:
            self._share_bus(m, dma.axi)
            for name in "input_address", "output_address", "work_address":
                m.d.comb += getattr(dma.job, name).eq(getattr(self, name))
            m.d.comb += dma.job.more_chips.eq(more_chips)
        wiring.connect(m, collector.words, writer.words)

        collected = delay(m, dispatcher.finished & (collector.rounds == dispatcher.rounds))
        m.d.comb += [
            sequencer.start.eq(self.start),
            sequencer.clear.eq(self.clear),
            sequencer.empty.eq(more_chips[-1]),
            sequencer.done.eq(delay(m, collected & reader.all_arrived & writer.quiet)),
            sequencer.quiet.eq(delay(m, reader.quiet & writer.quiet)),
            self.busy.eq(sequencer.busy),
            reader.busy.eq(sequencer.busy),
            reader.needed_from.eq(dispatcher.needed_from),
            reader.skip_rest.eq(dispatcher.finished),
            weights.busy.eq(sequencer.busy),
            weights.valid.eq(reader.weight),
            weights.word.eq(reader.fill.word),
            weights.step.eq(dispatcher.weight_step),
            dispatcher.more_chips.eq(more_chips),
            dispatcher.arrived.eq(reader.arrived),
            dispatcher.all_arrived.eq(reader.all_arrived),
            dispatcher.has_weights.eq(reader.has_weights),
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
        m.d.comb += first.i.frame.height.eq(delay(m, sequencer.instruction.height))
        m.d.comb += first.i.frame.row_bytes.eq(delay(m, sequencer.instruction.row_bytes))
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
