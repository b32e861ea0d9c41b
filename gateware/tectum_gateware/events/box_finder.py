"""The coarse heat map of the `box` detector."""

from functools import reduce
from operator import add
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.utils import exact_log2

from tectum.events.params import EventParams
from tectum_gateware.events import payloads
from tectum_gateware.events.loaded import loaded_settings
from tectum_gateware.events.pipeline import Pipeline
from tectum_gateware.lib.arithmetic import bits_for
from tectum_gateware.lib.delay import delay, flags, taps, wire
from tectum_gateware.lib.forwarded_memory import ForwardedMemory
from tectum_gateware.lib.naming import add_named

_READ = ForwardedMemory.latency
# The clock of a scan's step on which its count arrives, the peak is known, and the sums grow.
_COUNT, _PEAK, _SUM = _READ + 1, _READ + 3, _READ + 8


class _Scan(NamedTuple):
    """A step of the two scans, on each clock from its first."""

    seeking: list[Signal]  # the first scan, for the peak
    summing: list[Signal]  # the second, round the peak
    column: list[Signal]
    row: list[Signal]


class BoxFinder(Pipeline):
    """The sums over the cells round the peak, `latency` clocks after each window's last event.

    `i` has each event's place, whether it is a `landmark` and whether it `ends` a window. `o` has
    the window's moments.

    Matches `tectum.events.stages.heat_map.locate`. One map fills while the other is scanned twice,
    a cell a clock, and emptied. A scan has a blank cell after each row, and a blank last row. Costs
    two small memories and two multipliers.
    """

    takes = staticmethod(payloads.heated)
    gives = staticmethod(payloads.moments)

    @classmethod
    def latency_of(cls, params: EventParams) -> int:
        columns, rows = params.heat_grid
        return 2 * (columns + 1) * (rows + 1) + _SUM + 1

    def build(self, m: Module) -> None:
        ends = wire(m, self.taken & self.i.payload.ends)
        scan = self._scan(m, ends)
        count = self._maps(m, ends, scan)
        self._sum(m, scan, count, *self._peak(m, scan, count))

    def _scan(self, m: Module, start: Value) -> _Scan:
        columns, rows = self.params.heat_grid
        seeking = Signal()
        summing = Signal()
        column = Signal(range(columns + 1))
        row = Signal(range(rows + 1))
        # Both are worked out a clock ahead.
        nears_end = wire(m, (seeking | summing) & (column == columns - 1))
        ends_row, last = (flags(m, x, 1)[-1] for x in (nears_end, nears_end & (row == rows)))
        with m.If(seeking | summing):
            m.d.sync += column.eq(column + 1)
            with m.If(ends_row):
                m.d.sync += [column.eq(0), row.eq(row + 1)]
            with m.If(last):
                m.d.sync += [row.eq(0), seeking.eq(0), summing.eq(seeking)]
        with m.If(start):
            m.d.sync += seeking.eq(1)
        m.d.comb += self.o.valid.eq(flags(m, summing & last, _SUM + 1)[-1])
        return _Scan(
            flags(m, seeking, _SUM),
            flags(m, summing, _SUM),
            taps(m, column, _SUM),
            taps(m, row, _SUM),
        )

    def _maps(self, m: Module, ends: Value, scan: _Scan) -> Signal:
        """The scanned cell's count, on clock `_COUNT`."""
        event, (columns, rows) = self.i.payload, self.params.heat_grid
        low, shift = bits_for(columns), exact_log2(self.params.heat_cell)
        heated = taps(m, Cat((event.x[shift:] + (1 << low))[:low], event.y[shift:]), _READ)
        heats = flags(m, self.taken & event.landmark, _READ - 1)[-1]
        scanned = [Cat(x[:low], y) for x, y in zip(scan.column, scan.row, strict=True)]
        *_, nearly_exists, exists = taps(
            m, (scan.column[0] != columns) & (scan.row[0] != rows), _READ
        )
        odd = Signal()
        m.d.sync += odd.eq(odd ^ ends)
        *_, nearly_odd, late_odd = flags(m, odd, _READ)

        maps = [ForwardedMemory(len(self.o.payload.mass), rows << low) for _ in range(2)]
        add_named(m, "map", *maps)
        for parity, heat in enumerate(maps):
            # The write's place is chosen a clock ahead, since the forwarding compares it.
            fills, will_fill = wire(m, late_odd == parity), wire(m, nearly_odd == parity)
            writes = Mux(will_fill, heats, scan.summing[_READ - 1] & nearly_exists)
            place = Mux(will_fill, heated[_READ - 1], scanned[_READ - 1])
            m.d.comb += [
                heat.address[0].eq(Mux(odd == parity, heated[0], scanned[0])),
                heat.write.en.eq(flags(m, writes, 1)[-1]),
                heat.write.address.eq(delay(m, place)),
                heat.write.data.eq(Mux(fills, heat.data[0] + 1, 0)),
            ]
        m.d.comb += self.swept.eq(maps[0].swept)
        count = Mux(late_odd, maps[0].data[0], maps[1].data[0])
        return delay(m, Mux((scan.seeking[_READ] | scan.summing[_READ]) & exists, count, 0))

    def _peak(self, m: Module, scan: _Scan, count: Signal) -> tuple[Signal, Signal, Signal]:
        """The highest 3x3 sum and its cell. A sum is complete a row and a column past its cell."""
        width, line = len(count), self.params.heat_grid.width + 1
        across = delay(m, reduce(add, taps(m, count, 2))[:width])
        square = delay(m, reduce(add, taps(m, across, 2 * line)[::line])[:width])
        column, row = (at[_PEAK - 1] for at in (scan.column, scan.row))
        competes = delay(m, (column != 0) & (row != 0)) & scan.seeking[_PEAK]
        first = delay(m, (column == 1) & (row == 1))
        peak = [Signal.like(value, reset_less=True) for value in (square, column, row)]
        with m.If(competes & (first | (square > peak[0]))):
            m.d.sync += [
                peak[0].eq(square),
                peak[1].eq(scan.column[_PEAK] - 1),
                peak[2].eq(scan.row[_PEAK] - 1),
            ]
        return peak[0], peak[1], peak[2]

    def _sum(
        self, m: Module, scan: _Scan, count: Signal, peak: Signal, column: Signal, row: Signal
    ) -> None:
        settings: data.View = loaded_settings(m, self.load, self.writes)
        counts = taps(m, count, _PEAK + 2 - _COUNT)
        chosen = counts[_PEAK + 1 - _COUNT] > delay(m, peak >> settings.floor_shift)
        for at, centre in (scan.column, column), (scan.row, row):
            chosen &= delay(m, abs(at[_PEAK] - centre)) <= settings.radius
        chosen = taps(m, delay(m, chosen), _SUM - _PEAK - 2)
        weight = delay(m, Mux(chosen[0], counts[_PEAK + 2 - _COUNT], 0))

        sums = self.o.payload
        terms = {
            "mass": delay(m, weight, 2),
            "sum_x": delay(m, weight * scan.column[_SUM - 2], 2),
            "sum_y": delay(m, weight * scan.row[_SUM - 2], 2),
        }
        with m.If(scan.seeking[_SUM]):
            m.d.sync += [sums.eq(0), sums.first_x.eq(-1), sums.first_y.eq(-1)]
        with m.Elif(scan.summing[_SUM]):
            m.d.sync += [sums[name].eq(sums[name] + term) for name, term in terms.items()]
            for axis, at in ("x", scan.column[_SUM]), ("y", scan.row[_SUM]):
                first, last = sums[f"first_{axis}"], sums[f"last_{axis}"]
                with m.If(chosen[-1] & (at < first)):
                    m.d.sync += first.eq(at)
                with m.If(chosen[-1] & (at > last)):
                    m.d.sync += last.eq(at)
