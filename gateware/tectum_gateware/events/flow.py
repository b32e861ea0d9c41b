"""What the engines for events share: their first blocks, and how words flow through them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from amaranth import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring

from tectum.events.answers import Fate
from tectum.events.params import EventParams
from tectum_gateware.events.field_of_view import FieldOfView
from tectum_gateware.events.filters import NoiseFilters
from tectum_gateware.events.hot_pixel_mask import HotPixelMask
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.events.windows import Windows
from tectum_gateware.lib.delay import delay, wire
from tectum_gateware.lib.naming import add_named
from tectum_gateware.lib.queue import Queue

COUNTED = data.StructLayout({"received": 1, "filtered": 1, "dropped": 1, "processed": 1})


def front(params: EventParams, writes: np.ndarray | None, filters: bool) -> list[Pipeline]:
    """From input words to kept events in their windows."""
    blocks: list[type[Pipeline]] = [FieldOfView]
    blocks += [HotPixelMask] * (filters and params.hot_pixel_mask)
    blocks += [NoiseFilters] * (filters and params.filtered)
    return [block(params, writes) for block in (*blocks, Windows)]


def share_load(m: Module, load: wiring.PureInterface, blocks: Sequence[wiring.Component]) -> None:
    for name in "valid", "address", "data":
        late = delay(m, getattr(load, name), name=f"load_{name}")
        m.d.comb += [getattr(block.load, name).eq(late) for block in blocks]


def count(m: Module, counted: data.View, first: stream.Interface, last: stream.Interface) -> None:
    """Pulse for each event that enters at `first`, and for its fate as it leaves at `last`."""
    m.d.sync += counted.received.eq(first.valid & ~first.payload.tick)
    fates = {"filtered": Fate.FILTERED, "dropped": Fate.DROPPED, "processed": Fate.KEPT}
    for name, fate in fates.items():
        m.d.sync += counted[name].eq(last.valid & (last.payload.fate == fate))


def cleared(m: Module, clearing: list[Signal], also: Value | int = 0) -> ResetInserter:
    """A reset with a register of its own. The feedback keeps synthesis from merging them all."""
    reset = Signal(reset_less=True)
    m.d.sync += reset.eq(clearing[0] | reset & clearing[1] | also)
    return ResetInserter(reset)


def latency_of(blocks: Sequence[Pipeline]) -> int:
    return sum(block.latency for block in blocks)


def chained(m: Module, blocks: Sequence[Pipeline], output: Value) -> tuple[stream.Interface, Value]:
    """Chain `blocks` into a FIFO. Gives its far end, and whether the run may admit more words."""
    for source, sink in pairwise(blocks):
        m.d.comb += [sink.i.valid.eq(source.o.valid), sink.i.payload.eq(source.o.payload)]
    m.d.comb += [block.o.ready.eq(1) for block in blocks]
    # The FIFO keeps room for all that is in flight, and holds as much again so as not to run dry
    # while a pause passes through. The level and the admission add registers of their own.
    in_flight = latency_of(blocks) + 5
    queue = queued(m, blocks[-1].o.valid, output, 2 * in_flight + Queue.latency)
    return queue.o, queue.level < queue.depth - in_flight


def queued(m: Module, valid: Value, payload: Value, words: int) -> Queue:
    queue = Queue(len(Value.cast(payload)), words)
    add_named(m, "queue", queue)
    m.d.comb += [queue.i.valid.eq(valid), queue.i.payload.eq(payload)]
    return queue


def merge(
    m: Module, o: stream.Interface, results: stream.Interface, report: stream.Interface
) -> None:
    """A report goes ahead of waiting results, and its words stay together.

    A word that finds `o` stalled waits in a spare register, so `o.ready` reaches no further.
    """
    payload = Signal(64, reset_less=True)
    spare = Signal(64, reset_less=True)
    is_spared = Signal()
    m.d.comb += [
        o.payload.eq(payload),
        report.ready.eq(~is_spared),
        results.ready.eq(~is_spared & ~report.valid),
    ]
    valid = wire(m, is_spared | report.valid | results.valid)
    word = wire(m, Mux(is_spared, spare, Mux(report.valid, report.payload, results.payload)))
    m.d.sync += [spare.eq(word), is_spared.eq(valid)]
    with m.If(o.ready | ~o.valid):
        m.d.sync += [o.valid.eq(valid), payload.eq(word), is_spared.eq(0)]
