"""Short ways to write a pipeline."""

from amaranth import Module, Signal, Value
from amaranth.lib import wiring


def delayed(m: Module, value: Value) -> Signal:
    """`value` a clock later, from a register that has no reset."""
    register = Signal(len(value), reset_less=True)
    m.d.sync += register.eq(value)
    return register


def chain(m: Module, source: wiring.PureInterface, *rest: wiring.Component) -> None:
    """Lead the stream `source` through stages with ports `i` and `o` to a stream, named last."""
    *stages, sink = rest
    for stage in stages:
        wiring.connect(m, source, stage.i)
        source = stage.o
    wiring.connect(m, source, sink)
