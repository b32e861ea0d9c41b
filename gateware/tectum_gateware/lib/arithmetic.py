"""Small sums, products and counters that several blocks build."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from amaranth import Cat, Module, Mux, Signal, Value

from tectum.events.params import EventParams
from tectum.integers import index_bits
from tectum_gateware.lib.delay import delay


def any_of(words: Sequence[Value]) -> Value:
    """The bitwise or: a multiplexer, where all words but one are 0."""
    return reduce(or_, words)


def is_below(a: Value, b: Value) -> Value:
    """`a < b` as the sign of a difference. Yosys builds a comparison with more LUTs in a row."""
    return (a - b)[-1]


def times(value: Value, constant: int) -> Value:
    """A product by shifts and adds, which spares a multiplier and its latency."""
    shifts = [bit for bit in range(constant.bit_length()) if constant >> bit & 1]
    if len(shifts) > 2 and constant + (1 << shifts[0]) == 2 << shifts[-1]:
        product = value.shift_left(shifts[-1] + 1) - value.shift_left(shifts[0])
    else:
        product = sum((value.shift_left(bit) for bit in shifts[1:]), value.shift_left(shifts[0]))
    return product[: len(value) + shifts[-1] + 1]


def pixel_index(m: Module, x: Value, y: Value, params: EventParams) -> Signal:
    """`y * width + x` in the field, two clocks later."""
    width, height = params.field
    return delay(m, (delay(m, times(y, width)) + delay(m, x))[: bits_for(width * height)])


def pipelined_sum(m: Module, terms: Sequence[Value]) -> Value:
    """Adds in pairs, with a clock for each round."""
    while len(terms) > 1:
        terms = [delay(m, sum(terms[k + 1 : k + 2], terms[k])) for k in range(0, len(terms), 2)]
    return terms[0]


def wide_count(m: Module, bits: int) -> Value:
    """The clocks since the reset, in two halves, so that no carry runs far in one clock."""
    low = Signal(bits // 2)
    high = Signal(bits - len(low))
    wraps = Signal()
    m.d.sync += [low.eq(low + 1), wraps.eq(low == 2 ** len(low) - 2), high.eq(high + wraps)]
    return Cat(low, high)


def ends_window(m: Module, counted: Value, window: int) -> Value:
    """True on every `window`th clock with `counted`."""
    count = Signal(range(window))
    last = Signal()
    with m.If(counted):
        m.d.sync += [count.eq(Mux(last, 0, count + 1)), last.eq(count == window - 2)]
    return counted & last


def sweep(m: Module, depth: int) -> tuple[Signal, Signal]:
    """Every address once after a reset, and whether that is over."""
    address = Signal(range(depth))
    done = Signal()
    with m.If(~done):
        m.d.sync += [address.eq(address + 1), done.eq(address == depth - 1)]
    return address, done


def bits_for(count: int) -> int:
    """`index_bits`, but never 0."""
    return max(index_bits(count), 1)
