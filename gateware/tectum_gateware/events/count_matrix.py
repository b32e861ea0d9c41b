"""The RECT count matrix (equations 5 and 6).

Each event adds one to its cell, takes one from the cell of the event that leaves the window, and
needs the 64 counts round it. That is 2 writes and 64 reads a clock, which no RAM has. Two tricks:

*The view.* Cell (column, row) lies in bank (column % 8, row % 8). Any 8x8 patch then has exactly
one cell in each bank, so 64 small RAMs give it in one clock. The patch comes out rotated, in the
order of the banks; the k-d tree allows for that when it picks a count.

*The exact counts.* The view holds counts that saturate, so it can't be decremented. It is instead
overwritten, from two tallies that only ever rise: a cell's arrivals, and its departures. Each has
a single writer, and so fits a block RAM.

    clock -1   the event is taken, and its cell is compared with the leaving one
    clock 0    both are in registers. If their banks clash, the event waits here for a clock
    clock 1    their tallies are asked for
    _COUNTED   the tallies are there: they are written back, and give the two counts
    + 1        the counts are written to the view
    + 2        the patch is read
"""

from typing import NamedTuple

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, memory

from tectum.events.answers import Fate
from tectum.events.fpga.ram_layout import ViewBanks
from tectum.events.params import EventParams
from tectum.integers import index_bits
from tectum_gateware.events import payloads
from tectum_gateware.events.payloads import BANKS
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.events.subsampler import subsample
from tectum_gateware.lib.delay import delay, flags, taps, wire
from tectum_gateware.lib.forwarded_memory import ForwardedMemory
from tectum_gateware.lib.naming import add_named
from tectum_gateware.lib.window_fifo import WindowFifo

# The clock on which a move's exact count is known. The view takes it on the next.
_COUNTED = 1 + ForwardedMemory.latency


class _Move(NamedTuple):
    """An event entering or leaving, on each clock from its first."""

    happens: list[Signal]
    cell: list[data.View]


class CountMatrix(Pipeline):
    """The 8x8 patch round each event, once the oldest event has left and this one has entered.

    `i` has the event, and `o` adds its `patch`, `latency` clocks later. That comes straight from
    the LUT RAM, for the next block to register. A bank takes one write a clock, so when two
    different cells of one bank change, the event takes a clock more, and holds up the next.

    Matches `tectum.events.stages.count_matrix.CountMatrix`, with counts saturated to `count_bits`.
    Costs the view's LUT RAM, three block RAMs of a count a cell, and the window's two FIFOs.
    """

    latency = 1 + _COUNTED + 2
    takes = staticmethod(payloads.windowed)
    gives = staticmethod(payloads.patched)

    def __init__(self, params: EventParams, writes: np.ndarray | None = None) -> None:
        super().__init__(params, writes)
        self._banks = ViewBanks.of(params)
        self._sweeping = Signal(reset_less=True)
        self._cell = data.StructLayout(
            {"bank": 5 + params.planes, "address": index_bits(self._banks.depth)}
        )

    def build(self, m: Module) -> None:
        event = self.i.payload
        column, row = subsample(event, self.params)
        entering = Signal(self._cell)
        m.d.comb += [
            entering.bank.eq(Cat(column[:3], row[:3], event.p)),
            entering.address.eq(self._address(column[3:], row[3:])),
        ]
        # The cells of the last `count_window` events, so that the oldest one can be taken out.
        m.submodules.cells = cells = WindowFifo(self._cell.size, self.params.count_window)
        leaving = self._cell(cells.leaving)
        m.d.comb += [cells.push.eq(self.kept), cells.entering.eq(entering)]

        # On a clash of banks the old event leaves first, while the new one waits in a register.
        due = wire(m, self.kept & cells.full)
        same_bank = wire(m, entering.bank == leaving.bank)
        m.d.sync += self.hold.eq(due & same_bank & (entering.address != leaving.address))
        m.d.sync += self._sweeping.eq(~self.swept)
        held = Signal.like(event, reset_less=True)
        held_cell = Signal.like(entering, reset_less=True)
        is_held = Signal()
        with m.If(~self.hold):
            m.d.sync += [held.eq(event), held_cell.eq(entering), is_held.eq(self.taken)]
        goes = wire(m, is_held & ~self.hold)

        kept = goes & (held.fate == Fate.KEPT)
        enter = _Move(flags(m, kept, _COUNTED), taps(m, held_cell, _COUNTED))
        leave = _Move(flags(m, due, 1 + _COUNTED)[1:], taps(m, leaving, 1 + _COUNTED)[1:])
        counts = self._exact_counts(m, enter, leave)
        # Two moves share a bank only if they share a cell, and then its count stands.
        changes = ~(enter.happens[1] & leave.happens[1] & delay(m, same_bank, 2))
        enters, leaves = (
            delay(m, move.happens[1] & changes, _COUNTED - 2) for move in (enter, leave)
        )
        banks = self._write_view(m, enter.cell, leave.cell, enters, leaves, counts)
        self.answer_late(m, goes, held, self.latency - 1, patch=self._read_view(m, held, banks))

    def _address(self, block_column: Value, block_row: Value) -> Value:
        """A block's place in every bank. The addition only pads a narrow or signed index."""
        low, high = (
            (block_row, block_column) if self._banks.by_column else (block_column, block_row)
        )
        return Cat((low + (1 << self._banks.low_bits))[: self._banks.low_bits], high)

    def _exact_counts(self, m: Module, enter: _Move, leave: _Move) -> tuple[Signal, Signal]:
        """The saturated counts of the entering and the leaving cell, a clock after `_COUNTED`.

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
            arrivals.write.en.eq(enter.happens[-1]),
            arrivals.write.address.eq(enter.cell[-1]),
            arrivals.write.data.eq(arrivals.data[0] + 1),
            ranks.push.eq(enter.happens[-1]),
            ranks.entering.eq(~arrivals.data[0]),
            departures.write.en.eq(leave.happens[-1]),
            departures.write.address.eq(leave.cell[-1]),
            departures.write.data.eq(ranks.leaving),
        ]

        def saturated(exact: Value) -> Signal:
            bits, exact = params.count_bits, wire(m, exact[:width])
            # Any high bit sets all the low ones.
            clipped = exact[:bits] | exact[bits:].any().replicate(bits)
            return delay(m, Mux(self._sweeping, 0, clipped))

        return (
            saturated(arrivals.data[0] - ~departures.data[0]),
            saturated(arrivals.data[1] + ranks.leaving),
        )

    def _write_view(
        self,
        m: Module,
        entering: list[data.View],
        leaving: list[data.View],
        enters: Signal,
        leaves: Signal,
        counts: tuple[Signal, Signal],
    ) -> list[memory.Memory]:
        """Make the banks, and write each move's count to its own. A sweep writes 0 to all."""
        sweeping = self._sweeping
        swept_address = Signal(len(entering[0].address))
        with m.If(sweeping):
            m.d.sync += swept_address.eq(swept_address + 1)
        address = delay(m, Mux(sweeping, swept_address, entering[-2].address))
        entered, left_banks = (
            _one_hot(m, enters, entering[-2].bank),
            _one_hot(m, leaves, leaving[-2].bank),
        )
        banks = []
        for enters_here, left in zip(entered, left_banks, strict=True):
            bank = memory.Memory(
                shape=self.params.count_bits,
                depth=self._banks.depth,
                init=[],
                attrs={"ram_style": "distributed"},
            )
            add_named(m, "bank", bank)
            write = bank.write_port()
            # Two moves that change counts on one clock never share a bank.
            m.d.comb += [
                write.en.eq(delay(m, left | enters_here | sweeping)),
                write.addr.eq(delay(m, Mux(left, leaving[-1].address, address))),
                write.data.eq(Mux(delay(m, left), counts[1], counts[0])),
            ]
            banks.append(bank)
        return banks

    def _read_view(self, m: Module, event: data.View, banks: list[memory.Memory]) -> Value:
        """The reads are asynchronous, so that the next event's write does not show in a patch."""
        column, row = (delay(m, at, _COUNTED) for at in subsample(event, self.params))
        columns = _blocks(m, column, self._banks.columns)
        rows = _blocks(m, row, self._banks.rows)
        patch = []
        for index, bank in enumerate(banks):
            block_column, column_exists = columns[index % BANKS]
            block_row, row_exists = rows[index // BANKS % BANKS]
            absent = wire(m, ~(column_exists & row_exists))
            read = bank.read_port(domain="comb")
            # Zeroing keeps synthesis from sharing one slow address register among many banks.
            address = Mux(absent, 0, self._address(block_column, block_row))
            m.d.comb += read.addr.eq(delay(m, address))
            patch.append(Mux(delay(m, absent), 0, read.data))
        # Bit by bit, so that the tree picks each bit of a count with one plain multiplexer.
        return Cat(count[bit] for bit in range(self.params.count_bits) for count in patch)


def _one_hot(m: Module, happens: Value, bank: Value) -> list[Value]:
    """A clock later, whether it happens in each bank. Rows and columns are decoded apart."""
    columns = [delay(m, happens & (bank[:3] == column)) for column in range(BANKS)]
    rows = [delay(m, bank[3:] == row) for row in range(1 << len(bank) - 3)]
    return [row & column for row in rows for column in columns]


def _blocks(m: Module, at: Value, blocks: int) -> list[tuple[Signal, Signal]]:
    """For each bank along one axis, the block in which it holds one of `at - 4` to `at + 3`,
    and whether that block exists. Both come a clock later.
    """
    indices = [wire(m, (at + (3 - bank)).shift_right(3)) for bank in range(BANKS)]
    return [
        (delay(m, index[: index_bits(blocks)]), delay(m, (index >= 0) & (index < blocks)))
        for index in indices
    ]
