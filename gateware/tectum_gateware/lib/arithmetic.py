"""Small sums, products and counters that several blocks build."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_

from amaranth import Cat, Const, Module, Mux, Signal, Value

from tectum.events.params import EventParams
from tectum.integers import index_bits
from tectum_gateware.lib.delay import delay

LONGEST_CARRY = 32  # The most bits that an adder may have.


def any_of(words: Sequence[Value]) -> Value:
    """The bitwise or: a multiplexer, where all words but one are 0."""
    return reduce(or_, words)


def is_below(a: Value, b: Value) -> Value:
    """`a < b` as the sign of a difference. Yosys builds a comparison with more LUTs in a row."""
    return (a - b)[-1]


def exceeds(a: Value, b: Value) -> Value:
    """`a > b`, for one signed shape of any width. Wide ones compare their halves side by side."""
    if len(a) <= LONGEST_CARRY:
        return a > b
    half = len(a) // 2
    ours, theirs = a[half:].as_signed(), b[half:].as_signed()
    return Mux(a[:half] > b[:half], ours >= theirs, ours > theirs)


def long_sum(a: Value, b: Value, negates: bool = False) -> Value:
    """`a + b`, or `a - b`, for signed values of any width, within a clock.

    Of a wide sum the high half is made twice, and the low half's carry picks one.
    """
    whole = a - b if negates else a + b
    if len(whole) <= LONGEST_CARRY:
        return whole
    half = min(len(whole) // 2, len(a) - 1, len(b) - 1)
    ours, theirs = a[half:].as_signed(), b[half:].as_signed()
    if negates:
        low, high, carried = a[:half] - b[:half], ours - theirs, ours + ~theirs
    else:
        low, high, carried = a[:half] + b[:half], ours + theirs, ours - ~theirs
    # Behind a multiplexer, Yosys would merge the two into one adder again.
    picks = low[half].replicate(len(high))
    return Cat(low[:half], (carried & picks | high & ~picks)[: len(high)]).as_signed()


def short_sum(a: Value, b: Value) -> Value:
    """`a + b` in as many bits, in plain logic: a few bits are quicker so than by a carry chain."""
    carry: Value = Const(0)
    bits = []
    for x, y in zip(a, b, strict=True):
        bits.append(x ^ y ^ carry)
        carry = x & y | carry & (x ^ y)
    return Cat(bits)


def running_total(m: Module, start: Value, restarts: Value, adds: Value, change: Value) -> Value:
    """A register as wide as `start`. It takes that while it `restarts`, and else `adds` `change`.

    If it is wider than `LONGEST_CARRY`, its high half is a clock behind, and so is the result.
    """

    def register(start: Value, restarts: Value, adds: Value, grow: Callable[..., Value]) -> Signal:
        total = Signal(len(start), reset_less=True)
        with m.If(restarts):
            m.d.sync += total.eq(start)
        with m.Elif(adds):
            m.d.sync += total.eq(grow(total))
        return total

    if len(start) <= LONGEST_CARRY:
        return register(start, restarts, adds, lambda total: total + change)
    half, step = len(start) // 2, Signal(len(start))
    m.d.comb += step.eq(change)
    # Its top bit is the last carry.
    low = register(Cat(start[:half], 0), restarts, adds, lambda total: total[:half] + step[:half])
    late, carry = delay(m, step[half:]), low[half]
    high = register(
        start[half:],
        delay(m, restarts),
        delay(m, adds),
        # The carry comes in as a bit below both terms, so that one adder does.
        lambda total: (Cat(carry, total) + Cat(carry, late))[1:],
    )
    return Cat(delay(m, low[:half]), high)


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
        terms = [delay(m, reduce(long_sum, terms[k : k + 2])) for k in range(0, len(terms), 2)]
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
