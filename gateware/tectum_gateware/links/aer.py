"""The receiver for a DAVIS240's parallel address-event bus."""

import math

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.events.fpga.layouts import INPUT
from tectum.hardware.registers import SENSOR_PHASE_BITS
from tectum_gateware.lib.fifo import StreamFifo
from tectum_gateware.links.rings import WordStream

SETTLE_NS = 50
TICK_US = 1024
_COLUMN = data.StructLayout({"p": 1, "x": 8, "is_column": 1})


class AerReceiver(wiring.Component):
    """Stamps events with the time, and adds a tick every `TICK_US`.

    The sensor's bus is `req_n`, `ack_n` and `data`. `step` is a clock's share of a microsecond, and
    `t_us` the time so far. `mirror_x` and `mirror_y` turn the picture.

    The four-phase handshake never waits for `o`. An event that finds `depth` others waiting is
    lost, and pulses `overrun`; so does a column with no row before it. Every word gets `SETTLE_NS`,
    since only the settled word says whether it is a row. While `run` is low, events are ignored.
    """

    req_n: In(1, init=1)
    ack_n: Out(1, init=1)
    data: In(10)
    run: In(1)
    step: In(SENSOR_PHASE_BITS)
    mirror_x: In(INPUT.widths["x"])
    mirror_y: In(INPUT.widths["y"])
    t_us: Out(INPUT.widths["t_us"])
    overrun: Out(1)
    o: Out(WordStream)

    def __init__(self, clock_hz: int, depth: int = 512) -> None:
        self.settle_cycles, self.depth = math.ceil(SETTLE_NS * clock_hz / 1e9), depth
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word, arrived = self._handshake(m)
        stopped = Signal(init=1)
        tick_due = Signal()
        m.d.sync += stopped.eq(~self.run)
        fifo = StreamFifo(data.StructLayout(INPUT.widths), self.depth)
        m.submodules.fifo = ResetInserter(stopped)(fifo)
        m.d.comb += [self.o.valid.eq(fifo.o.valid), self.o.p.eq(fifo.o.p)]
        m.d.comb += fifo.o.ready.eq(self.o.ready)

        row = Signal(8)
        has_row = Signal()
        entry = fifo.i.p
        is_event = arrived & word.is_column
        with m.If(arrived & ~word.is_column):
            m.d.sync += [row.eq(word), has_row.eq(1)]
        m.d.sync += [
            fifo.i.valid.eq(Mux(is_event, has_row, tick_due)),
            entry.tick.eq(~is_event),
            entry.t_us.eq(self.t_us),
            entry.x.eq(Mux(self.mirror_x, self.mirror_x - word.x, word.x)),
            entry.y.eq(Mux(self.mirror_y, self.mirror_y - row, row)),
            entry.p.eq(word.p),
            tick_due.eq(tick_due & is_event),
        ]
        lost = fifo.i.valid & ~fifo.i.ready & ~entry.tick
        m.d.sync += self.overrun.eq((lost | is_event & ~has_row) & ~stopped)

        phase = Signal(SENSOR_PHASE_BITS)
        microsecond = Signal()
        m.d.sync += Cat(phase, microsecond).eq(phase + self.step)
        with m.If(microsecond):
            m.d.sync += self.t_us.eq(self.t_us + 1)
            with m.If(self.t_us[: exact_log2(TICK_US)].all()):
                m.d.sync += tick_due.eq(1)
        with m.If(stopped):
            m.d.sync += [self.t_us.eq(0), phase.eq(0), tick_due.eq(0)]
        return m

    def _handshake(self, m: Module) -> tuple[data.View, Signal]:
        """The bus's word, and a pulse while it is settled."""
        req_n = Signal(init=1)
        word = Signal(_COLUMN)
        arrived = Signal()
        m.submodules.request = FFSynchronizer(self.req_n, req_n, init=1)
        m.submodules.word = FFSynchronizer(self.data, word.as_value())
        waited = Signal(range(self.settle_cycles))
        m.d.sync += arrived.eq(0)
        with m.If(req_n):
            m.d.sync += [self.ack_n.eq(1), waited.eq(0)]
        with m.Elif(waited != self.settle_cycles - 1):
            m.d.sync += waited.eq(waited + 1)
        with m.Elif(self.ack_n):
            m.d.sync += [self.ack_n.eq(0), arrived.eq(1)]
        return word, arrived
