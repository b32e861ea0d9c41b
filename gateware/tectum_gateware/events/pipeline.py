"""What the engine's blocks share: one way to stall, and registers that follow the stream."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_

import numpy as np
from amaranth import Elaboratable, EnableInserter, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from tectum.events.params import EventParams
from tectum.events.words import Fate
from tectum_gateware.delay import delay, taps
from tectum_gateware.load_port import LoadPort


class Pipeline(wiring.Component):
    """A block that takes a word a clock, answers `latency` clocks later, and stalls as one.

    `writes` are its memories' initial contents. After a reset it sweeps its state, and takes
    nothing until `swept`. Subclasses write `build` as if nothing ever stalled; where `o.ready`
    is tied high, synthesis leaves no stall logic.
    """

    latency: int
    takes: Callable[[EventParams], data.StructLayout]
    gives: Callable[[EventParams], data.StructLayout]

    def __init__(self, params: EventParams, writes: np.ndarray | None = None) -> None:
        self.params, self.writes = params, writes
        super().__init__(
            {
                "i": In(stream.Signature(self.takes(params))),
                "o": Out(stream.Signature(self.gives(params))),
                "load": In(LoadPort),
                "swept": Out(1, init=1),
            }
        )
        self.hold = Signal()  # refuses the input for a clock, while the rest moves on
        self.taken = Signal()

    def build(self, m: Module) -> None:
        raise NotImplementedError

    def elaborate(self, platform: object) -> Elaboratable:
        m = Module()
        advance = Signal()
        m.d.comb += [
            advance.eq(self.o.ready | ~self.o.valid),
            self.i.ready.eq(advance & self.swept & ~self.hold),
            self.taken.eq(self.i.valid & self.swept & ~self.hold),
        ]
        self.build(m)
        return EnableInserter(advance)(m)

    @property
    def kept(self) -> Value:
        """Whether this clock brings an event that no filter has rejected."""
        return self.taken & (self.i.payload.fate == Fate.KEPT)

    def answer(self, m: Module, **fields: ValueLike) -> None:
        """Drive `o` with `fields`, and with the input's other fields `latency` clocks late."""
        m.d.comb += self.o.valid.eq(flags(m, self.taken, self.latency)[-1])
        for name in self.o.payload.shape().members:
            if name not in fields:
                fields[name] = delay(m, self.i.payload[name], self.latency)
            m.d.comb += self.o.payload[name].eq(fields[name])


def flags(m: Module, value: ValueLike, clocks: int) -> list[Signal]:
    """`taps` that a reset clears."""
    return taps(m, value, clocks, reset=True)


def wire(m: Module, value: ValueLike) -> Signal:
    """A name for `value`, so that it is built once however often it is used."""
    signal = Signal(Value.cast(value).shape(), name="w")
    m.d.comb += signal.eq(value)
    return signal


def any_of(words: Sequence[Value]) -> Value:
    """The bitwise or: a multiplexer, where all words but one are 0."""
    return reduce(or_, words)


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


def ends_window(m: Module, counted: Value, window: int) -> Value:
    """True on every `window`th clock with `counted`."""
    count, last = Signal(range(window)), Signal()
    with m.If(counted):
        m.d.sync += [count.eq(Mux(last, 0, count + 1)), last.eq(count == window - 2)]
    return counted & last


def sweep(m: Module, depth: int) -> tuple[Signal, Signal]:
    """Every address once after a reset, and whether that is over."""
    address, done = Signal(range(depth)), Signal()
    with m.If(~done):
        m.d.sync += [address.eq(address + 1), done.eq(address == depth - 1)]
    return address, done


def bits_for(count: int) -> int:
    """The width of an index into `count` things; never 0."""
    return max((count - 1).bit_length(), 1)
