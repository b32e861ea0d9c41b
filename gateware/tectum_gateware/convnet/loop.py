"""One level of a nest of loops."""

from collections.abc import Sequence

from amaranth import Module, Signal, Value
from amaranth.hdl import ShapeLike, ValueLike


class Loop:
    """Counts `more + 1` turns, one on each clock with `advance`, and then starts over.

    `first` and `last` are registers, so that a deep nest is no long path. `wraps` advances the
    loop around this one.
    """

    def __init__(self, m: Module, more: Value, advance: Value, restart: Value) -> None:
        self._m, self._advance = m, advance
        self.first = Signal(reset_less=True)
        self.last = Signal(reset_less=True)
        self.wraps = advance & self.last
        self._starts = restart | self.wraps
        left = Signal(len(more), reset_less=True)
        self._update(
            [left.eq(more), self.first.eq(1), self.last.eq(more == 0)],
            [left.eq(left - 1), self.first.eq(0), self.last.eq(left == 1)],
        )

    def offset(self, shape: ShapeLike, step: ValueLike, start: ValueLike = 0) -> Signal:
        """A register that holds `start + turn * step`."""
        offset = Signal(shape, reset_less=True)
        self._update([offset.eq(start)], [offset.eq(offset + step)])
        return offset

    def _update(self, on_start: Sequence[object], on_turn: Sequence[object]) -> None:
        with self._m.If(self._starts):
            self._m.d.sync += on_start
        with self._m.Elif(self._advance):
            self._m.d.sync += on_turn
