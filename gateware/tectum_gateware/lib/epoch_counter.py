"""Counters that all return to 0 at once, with no pause in the stream."""

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.hardware.ram_tiles import touched_rows
from tectum_gateware.lib.arithmetic import bits_for
from tectum_gateware.lib.delay import delay, flags, taps, wire
from tectum_gateware.lib.forwarded_memory import ForwardedMemory
from tectum_gateware.lib.naming import add_named

_READ = ForwardedMemory.latency


class EpochCounter(wiring.Component):
    """`count` is how often `index` was `counted` before in this epoch, up to all ones.

    `count` comes `latency` clocks after its `index`. After a reset, nothing counts until `swept`.

    `ends` marks an epoch's last clock, and an epoch lasts at least `epoch` clocks. The counts
    are never cleared: a bitmap says which were touched in this epoch, while a second bitmap is
    swept for the next. Costs `depth` counts, and two bits for each.
    """

    latency = _READ + 2

    def __init__(self, width: int, depth: int, epoch: int) -> None:
        self._depth = depth
        self._rows, self._row_width = touched_rows(depth, epoch)
        super().__init__(
            {
                "index": In(bits_for(depth)),
                "counted": In(1),
                "ends": In(1),
                "count": Out(width),
                "swept": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        index, counted = taps(m, self.index, _READ + 1), flags(m, self.counted, _READ + 1)
        touched = self._touch(m, index, counted[_READ - 1])

        m.submodules.counts = counts = ForwardedMemory(len(self.count), self._depth, zeroed=False)
        stored = counts.data[0]
        m.d.comb += [
            counts.address[0].eq(index[1]),
            counts.write.en.eq(counted[-1]),
            counts.write.address.eq(index[-1]),
            counts.write.data.eq(Mux(touched, Mux(stored.all(), stored, stored + 1), 1)),
            self.count.eq(delay(m, Mux(touched, stored, 0))),
        ]
        return m

    def _touch(self, m: Module, index: list[Signal], counted: Signal) -> Signal:
        """Sets the index's bit a clock after `counted`. A clock later, says if it was set."""
        low = self._row_width.bit_length() - 1
        odd = Signal()
        next_odd = wire(m, odd ^ flags(m, self.ends, _READ)[-1])
        m.d.sync += odd.eq(next_odd)
        bit = delay(m, (Const(1) << index[_READ - 1][:low])[: self._row_width])
        idle_row = Signal(range(self._rows))
        m.d.sync += idle_row.eq(Mux(idle_row == self._rows - 1, 0, idle_row + 1))

        bitmaps = [ForwardedMemory(self._row_width, self._rows) for _ in range(2)]
        add_named(m, "bitmap", *bitmaps)
        for parity, bitmap in enumerate(bitmaps):
            # The write's place is chosen a clock ahead, since the forwarding compares it.
            in_use, next_in_use = wire(m, odd == parity), wire(m, next_odd == parity)
            row = Mux(next_in_use, index[_READ - 1][low:], idle_row)
            m.d.comb += [
                bitmap.address[0].eq(index[0][low:]),
                bitmap.write.en.eq(flags(m, counted | ~next_in_use, 1)[-1]),
                bitmap.write.address.eq(delay(m, row)),
                bitmap.write.data.eq(Mux(in_use, bitmap.data[0] | bit, 0)),
            ]
        m.d.comb += self.swept.eq(bitmaps[0].swept)
        return delay(m, (Mux(odd, bitmaps[1].data[0], bitmaps[0].data[0]) & bit).any())
