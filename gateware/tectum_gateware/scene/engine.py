"""The whole engine of preset `scene`."""

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from tectum.events.fpga.layouts import RESULT
from tectum.events.scene.params import SceneParams
from tectum.hardware.registers import FRAME_CLOCK_BITS, FRAMES_READ_BITS
from tectum_gateware.convnet.accelerator import Accelerator
from tectum_gateware.events import flow
from tectum_gateware.lib.axi import Axi
from tectum_gateware.lib.delay import delay, flags, taps
from tectum_gateware.lib.load_port import LoadPort
from tectum_gateware.lib.queue import Queue
from tectum_gateware.scene.dispatcher import FrameDispatcher
from tectum_gateware.scene.frame_store import FrameStore
from tectum_gateware.scene.frame_writer import FrameWriter
from tectum_gateware.scene.framer import Framer
from tectum_gateware.scene.slicer import Slicer

# Results that are on their way when their queue says that it is filling.
_RESULTS_IN_FLIGHT = 8


class SceneEngine(wiring.Component):
    """`INPUT` words in; a `RESULT` for each, and a `FRAME_REPORT` for each finished frame, out.

    Frames match `tectum.events.scene.frames.FrameMaker`, and their results `Network.run`, bit for
    bit. It takes a word every clock. A frame that finds both banks in use is `skipped`, unless
    `frames_wait`: then the input stalls. A word's result has only its `fate`, and `reports`.

    `m_axi` reaches the program and the weights at `work_address`, the frame at `input_address`, and
    the results from `output_address` on, as `FrameDispatcher` says. `clear`, or any write to
    `load`, drops all frames; `ready` rises when the memories are swept and the bus is quiet.
    """

    i: In(stream.Signature(64))
    o: Out(stream.Signature(64))
    m_axi: Out(Axi)
    load: In(LoadPort)
    clear: In(1)
    ready: Out(1)
    counted: Out(flow.COUNTED)
    skipped: Out(1)
    work_address: In(32)
    input_address: In(32)
    output_address: In(32)
    slot_bytes: In(32)
    frames_wait: In(1)
    frames_read: In(FRAMES_READ_BITS)
    frame_clocks: Out(FRAME_CLOCK_BITS)
    job_fault: Out(1)

    def __init__(
        self, params: SceneParams, writes: np.ndarray | None = None, *, filters: bool = True
    ) -> None:
        frames = params.frames
        self._front = [*flow.front(frames.front, writes, filters), Slicer(frames, writes)]
        self._framer, self._store = Framer(frames), FrameStore(frames)
        self._dispatcher, self._writer = FrameDispatcher(), FrameWriter(frames.bursts)
        self._accelerator = Accelerator(params.convnet)
        self.latency = flow.latency_of(self._front) + 2 * Queue.latency + 2
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clearing = taps(m, self.clear | self.load.valid, 2)[1:]
        flow.share_load(m, self.load, self._front)
        for block in *self._front, self._framer, self._store, self._dispatcher:
            m.submodules[type(block).__name__] = flow.cleared(m, clearing)(block)
        m.submodules.flow = flow.cleared(m, clearing)(self._flow(Cat(clearing).any()))
        # These two are told, and not reset, for they must end their bursts.
        m.submodules.writer, m.submodules.accelerator = self._writer, self._accelerator
        stops = flags(m, Cat(clearing).any(), 2)
        m.d.comb += [self._writer.abandon.eq(stops[2]), self._accelerator.clear.eq(stops[2])]
        self._dispatch(m)
        self._share_bus(m)
        with m.If(self._writer.fault | self._accelerator.fault & self._accelerator.busy):
            m.d.sync += self.job_fault.eq(1)
        with m.If(~self.ready):
            m.d.sync += self.job_fault.eq(0)
        return m

    def _flow(self, clearing: Value) -> Module:
        m, framer, store = Module(), self._framer, self._store
        swept = flags(m, Cat(store.swept, *(block.swept for block in self._front)), 1)[-1]
        started = Signal()
        m.d.sync += started.eq(started | swept.all() & ~self._dispatcher.busy)
        m.d.comb += self.ready.eq(started & ~clearing)

        first = self._front[0].i
        sliced, has_room = flow.chained(m, self._front, self._front[-1].o.payload)
        result = Signal(data.StructLayout(RESULT.widths))
        results = flow.queued(m, framer.o.valid, result, 2 * _RESULTS_IN_FLIGHT)
        m.d.comb += [
            self.i.ready.eq(flags(m, started & has_room, 1)[-1] & ~clearing),
            first.valid.eq(self.i.valid & self.i.ready),
            first.payload.eq(self.i.payload),
            framer.i.valid.eq(sliced.valid),
            framer.i.payload.eq(sliced.payload),
            sliced.ready.eq(framer.i.ready),
            framer.admits.eq(flags(m, results.level < results.depth - _RESULTS_IN_FLIGHT, 1)[-1]),
            framer.waits.eq(delay(m, self.frames_wait)),
            framer.drained.eq(store.drained),
            store.count.bank.eq(framer.bank),
            store.count.pixel.eq(framer.o.payload.pixel),
            store.count.channels.eq(framer.o.payload.channels),
            result.fate.eq(framer.o.payload.fate),
            result.reports.eq(framer.closed),
            self.skipped.eq(framer.skipped),
        ]
        flow.merge(m, self.o, results.o, self._dispatcher.report)
        flow.count(m, self.counted, first, framer.o)
        return m

    def _dispatch(self, m: Module) -> None:
        dispatcher, writer, accelerator = self._dispatcher, self._writer, self._accelerator
        closing = self._framer.o.payload
        wiring.connect(m, self._store.o, writer.i)
        m.d.comb += [
            dispatcher.closed.valid.eq(self._framer.closed),
            dispatcher.closed.payload.t_us.eq(closing.t_us),
            dispatcher.closed.payload.events.eq(closing.events),
            dispatcher.first_slot.eq(self.output_address),
            dispatcher.slot_bytes.eq(self.slot_bytes),
            dispatcher.read.eq(self.frames_read),
            self.frame_clocks.eq(dispatcher.frame_clocks),
            self._store.drain.eq(dispatcher.drain),
            writer.start.eq(dispatcher.drain),
            writer.address.eq(self.input_address),
            accelerator.start.eq(dispatcher.start),
            accelerator.chips.eq(1),
            accelerator.work_address.eq(self.work_address),
            accelerator.input_address.eq(self.input_address),
            accelerator.output_address.eq(dispatcher.slot),
        ]
        m.d.sync += dispatcher.busy.eq(writer.busy | accelerator.busy)

    def _share_bus(self, m: Module) -> None:
        """The writer and the accelerator take turns, and so need no arbiter."""
        writer, is_writing = self._writer.axi, self._writer.busy
        for name, member in Axi.members.items():
            outer, own = getattr(self.m_axi, name), getattr(self._accelerator.m_axi, name)
            if name not in writer.signature.members:
                m.d.comb += outer.eq(own) if member.flow == Out else own.eq(outer)
            elif member.flow == Out:
                m.d.comb += outer.eq(Mux(is_writing, getattr(writer, name), own))
            elif name == "bvalid":
                m.d.comb += [own.eq(outer & ~is_writing), writer.bvalid.eq(outer & is_writing)]
            else:
                m.d.comb += [own.eq(outer), getattr(writer, name).eq(outer)]
