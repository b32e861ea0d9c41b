"""The whole event engine."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from amaranth import Cat, Elaboratable, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from tectum.events.answers import Fate
from tectum.events.fpga.layouts import RESULT
from tectum.events.params import EventParams
from tectum_gateware.events.arg_max import ArgMax
from tectum_gateware.events.box_finder import BoxFinder
from tectum_gateware.events.count_matrix import CountMatrix
from tectum_gateware.events.field_of_view import FieldOfView
from tectum_gateware.events.filters import NoiseFilters
from tectum_gateware.events.heat_map import HeatMap
from tectum_gateware.events.histogram import Gains, SpatialCells
from tectum_gateware.events.hot_pixel_mask import HotPixelMask
from tectum_gateware.events.kd_tree import KdTrees
from tectum_gateware.events.landmarks import Landmarks
from tectum_gateware.events.mean import Mean
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.events.restart import Restart
from tectum_gateware.events.svm import FreeRunningSvm
from tectum_gateware.events.windows import Windows
from tectum_gateware.lib.delay import delay, flags, taps, wire
from tectum_gateware.lib.load_port import LoadPort
from tectum_gateware.lib.naming import add_named
from tectum_gateware.lib.queue import Queue

COUNTED = data.StructLayout({"received": 1, "filtered": 1, "dropped": 1, "processed": 1})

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
    counted: Out(COUNTED)
    latency_cycles: Out(8)

    def __init__(
        self, params: EventParams, writes: np.ndarray | None = None, *, filters: bool = True
    ) -> None:
        def make(*blocks: type[Pipeline] | bool) -> list[Pipeline]:
            return [block(params, writes) for block in blocks if not isinstance(block, bool)]

        self._front = make(
            FieldOfView,
            filters and params.hot_pixel_mask and HotPixelMask,
            filters and params.filtered and NoiseFilters,
            Windows,
        )
        self._classifier = make(*_classifier(params))
        self._back = self._classifier + make(Landmarks)
        (self._heat_map,) = make(BoxFinder if params.detector == "box" else HeatMap)
        self._mean = Mean(params, writes)
        self._restart = Restart(_latency([*self._back, self._heat_map]))
        self.class_latency = class_latency(params)
        self.latency = _latency(self._front + self._back) + 2 * Queue.latency + 1
        super().__init__()

    def elaborate(self, platform: object) -> Elaboratable:
        m = Module()
        blocks = [*self._front, *self._back, self._heat_map]
        load_valid, load_address, load_data = (
            delay(m, member) for member in (self.load.valid, self.load.address, self.load.data)
        )
        clearing = taps(m, self.clear | self.load.valid, 2)[1:]
        loaded: list[wiring.Component] = [*blocks, self._mean]
        for block in loaded:
            restarts = self._restart.reset if block in [*self._back, self._heat_map] else 0
            m.submodules[type(block).__name__] = _cleared(m, clearing, restarts)(block)
            m.d.comb += [
                block.load.valid.eq(load_valid),
                block.load.address.eq(load_address),
                block.load.data.eq(load_data),
            ]
        m.submodules.flow = _cleared(m, clearing)(self._flow(blocks, Cat(clearing).any()))
        return m

    def _flow(self, blocks: list[Pipeline], clearing: Value) -> Module:
        m = Module()
        swept = flags(m, flags(m, Cat(block.swept for block in blocks), 1)[-1].all(), 1)[-1]
        started = Signal()  # The sweeps of a later restart do not show outside.
        m.d.sync += started.eq(started | swept)
        m.d.comb += self.ready.eq(started & ~clearing)

        first, marked = self._front[0].i, self._back[-1].o
        filtered, has_room = _run(m, self._front, self._front[-1].o.payload)
        m.d.comb += [
            self.i.ready.eq(flags(m, started & has_room, 1)[-1] & ~clearing),
            first.valid.eq(self.i.valid & self.i.ready),
            first.payload.eq(self.i.payload),
        ]
        results, has_room = _run(m, self._back, _result_word(m, marked.payload))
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
        self._merge(m, results)
        self._count(m, marked)
        return m

    def _detect(self, m: Module, marked: stream.Interface) -> None:
        heat_map, mean = self._heat_map, self._mean
        cause = Signal(mean.cause.payload.shape())
        for part in heat_map.i.payload, cause:
            m.d.comb += [part[name].eq(marked.payload[name]) for name in part.shape().members]
        m.d.comb += [heat_map.i.valid.eq(marked.valid), heat_map.o.ready.eq(1)]
        for sink, valid, payload in (
            (mean.cause, marked.valid & _reports(marked.payload), cause),
            (mean.moments, heat_map.o.valid, heat_map.o.payload),
        ):
            queued = _queue(m, valid, payload, _CAUSES).o
            m.d.comb += [
                sink.valid.eq(queued.valid),
                sink.payload.eq(queued.payload),
                queued.ready.eq(sink.ready),
            ]

    def _merge(self, m: Module, results: stream.Interface) -> None:
        """A report goes ahead of waiting results, and its words stay together.

        A word that finds `o` stalled waits in a spare register, so `o.ready` reaches no further.
        """
        report = self._mean.o
        payload = Signal(64, reset_less=True)
        spare = Signal(64, reset_less=True)
        is_spared = Signal()
        m.d.comb += [
            self.o.payload.eq(payload),
            report.ready.eq(~is_spared),
            results.ready.eq(~is_spared & ~report.valid),
        ]
        valid = wire(m, is_spared | report.valid | results.valid)
        word = wire(m, Mux(is_spared, spare, Mux(report.valid, report.payload, results.payload)))
        m.d.sync += [spare.eq(word), is_spared.eq(valid)]
        with m.If(self.o.ready | ~self.o.valid):
            m.d.sync += [self.o.valid.eq(valid), payload.eq(word), is_spared.eq(0)]

    def _count(self, m: Module, marked: stream.Interface) -> None:
        first = self._front[0].i
        m.d.sync += self.counted.received.eq(first.valid & ~first.payload.tick)
        fates = {"filtered": Fate.FILTERED, "dropped": Fate.DROPPED, "processed": Fate.KEPT}
        for name, fate in fates.items():
            m.d.sync += self.counted[name].eq(marked.valid & (marked.payload.fate == fate))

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


def _cleared(m: Module, clearing: list[Signal], also: Value | int = 0) -> ResetInserter:
    """A reset with a register of its own. The feedback keeps synthesis from merging them all."""
    reset = Signal(reset_less=True)
    m.d.sync += reset.eq(clearing[0] | reset & clearing[1] | also)
    return ResetInserter(reset)


def _latency(blocks: Sequence[Pipeline]) -> int:
    return sum(block.latency for block in blocks)


def _run(m: Module, blocks: Sequence[Pipeline], output: Value) -> tuple[stream.Interface, Value]:
    """Chain `blocks` into a FIFO. Gives its far end, and whether the run may admit more words."""
    for source, sink in pairwise(blocks):
        m.d.comb += [sink.i.valid.eq(source.o.valid), sink.i.payload.eq(source.o.payload)]
    m.d.comb += [block.o.ready.eq(1) for block in blocks]
    # The FIFO keeps room for all that is in flight, and holds as much again so as not to run dry
    # while a pause passes through. The level and the admission add registers of their own.
    in_flight = _latency(blocks) + 5
    queue = _queue(m, blocks[-1].o.valid, output, 2 * in_flight + Queue.latency)
    return queue.o, queue.level < queue.depth - in_flight


def _queue(m: Module, valid: Value, payload: Value, words: int) -> Queue:
    queue = Queue(len(Value.cast(payload)), words)
    add_named(m, "queue", queue)
    m.d.comb += [queue.i.valid.eq(valid), queue.i.payload.eq(payload)]
    return queue


def _reports(event: data.View) -> Value:
    return event.ends | event.expired


def _result_word(m: Module, event: data.View) -> Value:
    word = Signal(data.StructLayout(RESULT.widths))
    m.d.comb += [word.fate.eq(event.fate), word.reports.eq(_reports(event))]
    with m.If(event.fate == Fate.KEPT):
        m.d.comb += [word[f"word{tree}"].eq(value) for tree, value in enumerate(event.words)]
        m.d.comb += [word[name].eq(event[name]) for name in ("check", "label", "landmark")]
    return word
