"""The whole event engine."""

import numpy as np
from amaranth import Cat, Elaboratable, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from tectum.events.answers import Fate
from tectum.events.fpga.layouts import RESULT
from tectum.events.params import EventParams
from tectum_gateware.events import flow
from tectum_gateware.events.arg_max import ArgMax, Margin
from tectum_gateware.events.box_finder import BoxFinder
from tectum_gateware.events.count_matrix import CountMatrix
from tectum_gateware.events.heat_map import HeatMap
from tectum_gateware.events.histogram import Gains, SpatialCells
from tectum_gateware.events.kd_tree import KdTrees
from tectum_gateware.events.landmarks import Landmarks
from tectum_gateware.events.mean import Mean
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.events.restart import Restart
from tectum_gateware.events.svm import FreeRunningSvm
from tectum_gateware.lib.delay import flags, taps
from tectum_gateware.lib.load_port import LoadPort
from tectum_gateware.lib.queue import Queue

# Reports owed at once: one being written, and those of the words in flight behind it.
_CAUSES = 7


class EventEngine(wiring.Component):
    """`INPUT` words in; a `RESULT` word for each, and `REPORT_PARTS` between them, out.

    `i` and `o` are streams of 64 bits. `counted` pulses for the core's counters.

    Matches `tectum.events.exact.ExactEngine` bit for bit. Takes a word a clock, but for a clock
    lost when two cells of one bank change (see `CountMatrix`) and a few for each report. A word
    that meets no wait comes out after `latency` clocks, `class_latency` of them from the filters
    to the class; `latency_cycles` is that figure as measured on the first kept event.

    No stall reaches the blocks. They form two runs, each ending in a FIFO that has room for all
    the words in flight, and a run admits words only while that room is there. When an answer
    expires, the second run is reset and swept, while words wait in the FIFO before it.

    `clear`, or any write to `load`, drops all state but the loaded memories; `ready` rises when
    the rest are swept. Without `filters`, the noise filters and the hot-pixel mask are left out.
    """

    i: In(stream.Signature(64))
    o: Out(stream.Signature(64))
    load: In(LoadPort)
    clear: In(1)
    ready: Out(1)
    counted: Out(flow.COUNTED)
    latency_cycles: Out(8)

    def __init__(
        self, params: EventParams, writes: np.ndarray | None = None, *, filters: bool = True
    ) -> None:
        def make(*blocks: type[Pipeline]) -> list[Pipeline]:
            return [block(params, writes) for block in blocks]

        self._front = flow.front(params, writes, filters)
        self._classifier = make(*_classifier(params))
        self._back = self._classifier + make(Landmarks)
        (self._heat_map,) = make(BoxFinder if params.detector == "box" else HeatMap)
        self._margin = make(Margin) if params.detector == "box" else []
        self._mean = Mean(params, writes)
        self._restart = Restart(flow.latency_of([*self._back, self._heat_map]))
        self.class_latency = class_latency(params)
        self.latency = flow.latency_of(self._front + self._back) + 2 * Queue.latency + 1
        super().__init__()

    def elaborate(self, platform: object) -> Elaboratable:
        m = Module()
        blocks = [*self._front, *self._back, self._heat_map]
        clearing = taps(m, self.clear | self.load.valid, 2)[1:]
        loaded: list[wiring.Component] = [*blocks, *self._margin, self._mean]
        flow.share_load(m, self.load, loaded)
        for block in loaded:
            restarts = self._restart.reset if block in [*self._back, self._heat_map] else 0
            m.submodules[type(block).__name__] = flow.cleared(m, clearing, restarts)(block)
        m.submodules.flow = flow.cleared(m, clearing)(self._flow(blocks, Cat(clearing).any()))
        return m

    def _flow(self, blocks: list[Pipeline], clearing: Value) -> Module:
        m = Module()
        swept = flags(m, flags(m, Cat(block.swept for block in blocks), 1)[-1].all(), 1)[-1]
        started = Signal()  # The sweeps of a later restart do not show outside.
        m.d.sync += started.eq(started | swept)
        m.d.comb += self.ready.eq(started & ~clearing)

        first, marked = self._front[0].i, self._back[-1].o
        filtered, has_room = flow.chained(m, self._front, self._front[-1].o.payload)
        m.d.comb += [
            self.i.ready.eq(flags(m, started & has_room, 1)[-1] & ~clearing),
            first.valid.eq(self.i.valid & self.i.ready),
            first.payload.eq(self.i.payload),
        ]
        results, has_room = flow.chained(m, self._back, _result_word(m, marked.payload))
        report_waits = self._mean.o.valid & ~self._mean.o.ready
        m.submodules.restart = restart = self._restart
        counts = self._back[0].i
        admits = flags(m, swept & has_room & ~report_waits, 2)[-1]
        admits &= ~counts.payload.expired | restart.done
        m.d.comb += [
            counts.valid.eq(filtered.valid & admits),
            counts.payload.eq(filtered.payload),
            filtered.ready.eq(counts.ready & admits),
            restart.waiting.eq(filtered.valid & counts.payload.expired),
            # The count matrix is empty after a restart, so it takes that word as soon as it may.
            restart.taken.eq(admits),
        ]
        self._detect(m, marked)
        flow.merge(m, self.o, results, self._mean.o)
        self._count(m, marked)
        return m

    def _detect(self, m: Module, marked: stream.Interface) -> None:
        heat_map, mean = self._heat_map, self._mean
        cause = Signal(mean.cause.payload.shape())
        for part in heat_map.i.payload, cause:
            m.d.comb += [part[name].eq(marked.payload[name]) for name in part.shape().members]
        m.d.comb += [heat_map.i.valid.eq(marked.valid), heat_map.o.ready.eq(1)]
        evidence = Cat(heat_map.o.payload, *(self._last_margin(m, each) for each in self._margin))
        for sink, valid, payload in (
            (mean.cause, marked.valid & _reports(marked.payload), cause),
            (mean.moments, heat_map.o.valid, evidence),
        ):
            queued = flow.queued(m, valid, payload, _CAUSES).o
            m.d.comb += [
                sink.valid.eq(queued.valid),
                sink.payload.eq(queued.payload),
                queued.ready.eq(sink.ready),
            ]

    def _last_margin(self, m: Module, margin: Pipeline) -> Signal:
        """That of the latest window's end. A heat map is scanned before the next window ends."""
        scored, led = self._classifier[-1].i, margin.o.payload
        m.d.comb += [
            margin.i.valid.eq(scored.valid),
            margin.i.payload.eq(scored.payload),
            margin.o.ready.eq(1),
        ]
        held = Signal.like(led.margin, reset_less=True)
        with m.If(margin.o.valid & led.ends):
            m.d.sync += held.eq(led.margin)
        return held

    def _count(self, m: Module, marked: stream.Interface) -> None:
        flow.count(m, self.counted, self._front[0].i, marked)
        begun = Signal()
        ended = Signal()
        labelled = self._classifier[-1].o
        m.d.sync += [
            begun.eq(begun | self._classifier[0].kept),
            ended.eq(ended | labelled.valid & (labelled.payload.fate == Fate.KEPT)),
        ]
        with m.If(begun & ~ended):
            m.d.sync += self.latency_cycles.eq(self.latency_cycles + 1)


def class_latency(params: EventParams) -> int:
    """The clocks from filtered event to class."""
    return sum(block.latency_of(params) for block in _classifier(params))


def _classifier(params: EventParams) -> list[type[Pipeline]]:
    root = [Gains] if params.square_root else []
    return [CountMatrix, KdTrees, SpatialCells, *root, FreeRunningSvm, ArgMax]


def _reports(event: data.View) -> Value:
    return event.ends | event.expired


def _result_word(m: Module, event: data.View) -> Value:
    word = Signal(data.StructLayout(RESULT.widths))
    m.d.comb += [word.fate.eq(event.fate), word.reports.eq(_reports(event))]
    with m.If(event.fate == Fate.KEPT):
        m.d.comb += [word[f"word{tree}"].eq(value) for tree, value in enumerate(event.words)]
        m.d.comb += [word[name].eq(event[name]) for name in ("check", "label", "landmark")]
    return word
