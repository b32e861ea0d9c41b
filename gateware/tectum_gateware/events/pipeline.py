"""What the engine's blocks share: their ports, and one way to stall."""

from collections.abc import Callable

import numpy as np
from amaranth import Elaboratable, EnableInserter, Module, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from tectum.events.answers import Fate
from tectum.events.params import EventParams
from tectum_gateware.lib.delay import delay, flags
from tectum_gateware.lib.load_port import LoadPort


class Pipeline(wiring.Component):
    """A block that takes a word a clock, answers `latency` clocks later, and stalls as one.

    `i` is a stream of what the block `takes`, and `o` of what it `gives`; `payloads` has both
    layouts. `load` writes its memories and settings.

    `writes` are its memories' initial contents. After a reset it sweeps its state, and takes
    nothing until `swept`. Subclasses write `build` as if nothing ever stalled; where `o.ready`
    is tied high, synthesis leaves no stall logic.
    """

    latency: int
    takes: Callable[[EventParams], data.StructLayout]
    gives: Callable[[EventParams], data.StructLayout]

    def __init__(self, params: EventParams, writes: np.ndarray | None = None) -> None:
        self.params, self.writes, self.latency = params, writes, self.latency_of(params)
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

    @classmethod
    def latency_of(cls, params: EventParams) -> int:
        return cls.latency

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
        self.answer_late(m, self.taken, self.i.payload, self.latency, **fields)

    def answer_late(
        self, m: Module, valid: Value, word: data.View, clocks: int, **fields: ValueLike
    ) -> None:
        """`answer` for an input `word` that is on its way already, with `clocks` still to go."""
        m.d.comb += self.o.valid.eq(flags(m, valid, clocks)[-1])
        for name in self.o.payload.shape().members:
            if name not in fields:
                fields[name] = delay(m, word[name], clocks, name)
            m.d.comb += self.o.payload[name].eq(fields[name])
