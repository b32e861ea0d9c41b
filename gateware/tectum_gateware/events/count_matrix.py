"""The RECT count matrix (equations 5 and 6)."""

from typing import NamedTuple

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, memory

from tectum.events.cost import ViewBanks
from tectum.events.params import EventParams
from tectum.events.words import Fate
from tectum_gateware.delay import delay, taps
from tectum_gateware.events import payloads
from tectum_gateware.events.forwarded_memory import ForwardedMemory
from tectum_gateware.events.payloads import BANKS
from tectum_gateware.events.pipeline import Pipeline, flags, wire
from tectum_gateware.events.subsampler import subsample
from tectum_gateware.events.window_fifo import WindowFifo


class _Move(NamedTuple):
    """An event entering or leaving, on each clock from its first."""

    happens: list[Signal]
    cell: list[data.View]


class CountMatrix(Pipeline):
    """The 8x8 patch round each event, once the oldest event has left and this one has entered.

    Matches `tectum.events.count_matrix.CountMatrix`, with counts saturated to `count_bits`.
    Patches come from a view in 8x8 banks of LUT RAM. A bank takes one write a clock, so when two
    different cells of one bank change, the event is held for a clock. Exact counts are arrivals
    less departures, which costs three block RAMs of a count a cell, and the window's FIFOs.
    """

    latency = 6
    takes = staticmethod(payloads.event)
    gives = staticmethod(payloads.patched)

    def __init__(self, params: EventParams, writes: np.ndarray | None = None) -> None:
        super().__init__(params, writes)
        self._banks = ViewBanks.of(params)
        self._cell = data.StructLayout(
            {"bank": 5 + params.planes, "address": (self._banks.depth - 1).bit_length()}
        )

    def build(self, m: Module) -> None:
        event = self.i.payload
        column, row = subsample(event, self.params)
        entering = Signal(self._cell)
        m.d.comb += [
            entering.bank.eq(Cat(column[:3], row[:3], event.p)),
            entering.address.eq(self._address(column[3:], row[3:])),
        ]
        m.submodules.cells = cells = WindowFifo(self._cell.size, self.params.count_window)
        leaving = self._cell(cells.leaving)
        m.d.comb += [cells.push.eq(self.kept), cells.entering.eq(entering)]

        has_left = Signal()
        due = wire(m, self.i.valid & (event.fate == Fate.KEPT) & cells.full & ~has_left)
        same_bank = wire(m, entering.bank == leaving.bank)
        m.d.comb += self.hold.eq(due & same_bank & (entering.address != leaving.address))
        m.d.sync += has_left.eq(self.hold)

        enter = _Move(flags(m, self.kept, 3), taps(m, entering, 4))
        leave = _Move(flags(m, due, 3), taps(m, leaving, 4))
        counts = self._exact_counts(m, enter, leave)
        # Two moves share a bank only if they share a cell, and then its count stands.
        cancel = delay(m, enter.happens[1] & leave.happens[1] & delay(m, same_bank), 2)
        self.answer(m, patch=self._view(m, enter, leave, counts, cancel))

    def _address(self, block_column: Value, block_row: Value) -> Value:
        low, high = (
            (block_row, block_column) if self._banks.by_column else (block_column, block_row)
        )
        return Cat((low + (1 << self._banks.low_bits))[: self._banks.low_bits], high)

    def _exact_counts(self, m: Module, enter: _Move, leave: _Move) -> tuple[Signal, Signal]:
        """The new saturated counts of the entering and the leaving cell, on clock 4.

        Events leave in order, so the departures from a cell are the rank that its latest leaver
        had on arrival. That spares a read. Departures are stored negated, and all sums wrap.
        """
        params = self.params
        width, depth = params.count_window.bit_length(), self._banks.cells
        m.submodules.arrivals = arrivals = ForwardedMemory(width, depth, reads=2)
        m.submodules.departures = departures = ForwardedMemory(width, depth)
        m.submodules.ranks = ranks = WindowFifo(width, params.count_window)
        m.d.comb += [
            self.swept.eq(arrivals.swept),
            arrivals.address[0].eq(enter.cell[1]),
            arrivals.address[1].eq(leave.cell[1]),
            departures.address[0].eq(enter.cell[1]),
            arrivals.write.en.eq(enter.happens[3]),
            arrivals.write.address.eq(enter.cell[3]),
            arrivals.write.data.eq(arrivals.data[0] + 1),
            ranks.push.eq(enter.happens[3]),
            ranks.entering.eq(~arrivals.data[0]),
            departures.write.en.eq(leave.happens[3]),
            departures.write.address.eq(leave.cell[3]),
            departures.write.data.eq(ranks.leaving),
        ]

        def saturated(exact: Value) -> Signal:
            bits, exact = params.count_bits, wire(m, exact[:width])
            clipped = exact[:bits] | exact[bits:].any().replicate(bits)
            return delay(m, Mux(self.swept, clipped, 0))

        return (
            saturated(arrivals.data[0] - ~departures.data[0]),
            saturated(arrivals.data[1] + ranks.leaving),
        )

    def _view(
        self, m: Module, enter: _Move, leave: _Move, counts: tuple[Signal, Signal], cancel: Signal
    ) -> Value:
        """Writes both counts on clock 4, and reads the patch on clock 5."""
        params = self.params
        sweeping = ~self.swept
        swept_address = Signal(len(enter.cell[0].address))
        with m.If(sweeping):
            m.d.sync += swept_address.eq(swept_address + 1)
        enter_address = delay(m, Mux(sweeping, swept_address, enter.cell[3].address))
        enters, leaves = (wire(m, move.happens[3] & ~cancel) for move in (enter, leave))

        column, row = (delay(m, at, 4) for at in subsample(self.i.payload, params))
        columns = _blocks(m, column, self._banks.columns)
        rows = _blocks(m, row, self._banks.rows)
        patch = []
        for bank in range(params.planes * BANKS**2):
            (block_column, column_exists) = columns[bank % BANKS]
            (block_row, row_exists) = rows[bank // BANKS % BANKS]
            left = wire(m, leaves & (leave.cell[3].bank == bank))
            written = left | enters & (enter.cell[3].bank == bank) | sweeping
            left = delay(m, left)
            # An asynchronous read: the next event's write must not show in this patch.
            block = memory.Memory(
                shape=params.count_bits,
                depth=self._banks.depth,
                init=[],
                attrs={"ram_style": "distributed"},
            )
            m.submodules += block
            write, read = block.write_port(), block.read_port(domain="comb")
            m.d.comb += [
                write.en.eq(delay(m, written)),
                write.addr.eq(Mux(left, leave.cell[4].address, enter_address)),
                write.data.eq(Mux(left, counts[1], counts[0])),
                read.addr.eq(self._address(block_column, block_row)),
            ]
            patch.append(delay(m, Mux(column_exists & row_exists, read.data, 0)))
        return Cat(count[bit] for bit in range(params.count_bits) for count in patch)


def _blocks(m: Module, at: Value, blocks: int) -> list[tuple[Signal, Signal]]:
    """For each bank along one axis, the block in which it holds one of `at - 4` to `at + 3`,
    and whether that block exists. Both come a clock later.
    """
    indices = [wire(m, (at + (3 - bank)).shift_right(3)) for bank in range(BANKS)]
    return [
        (delay(m, index[: (blocks - 1).bit_length()]), delay(m, (index >= 0) & (index < blocks)))
        for index in indices
    ]
