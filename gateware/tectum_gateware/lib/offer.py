"""The sending side of a bus channel, with no logic between the bus and a flip-flop."""

from amaranth import Module, Signal, Value


def offer(m: Module, valid: Signal, ready: Value, start: Value) -> None:
    """Raise `valid` on `start`, which may come only while it is low, and hold it until `ready`.

    `ready` is the flip-flop's clock enable and `start` its set, which suits the Zynq's slow ports.
    The price is a clock of rest after each transfer.
    """
    with m.If(start):
        m.d.sync += valid.eq(1)
    with m.Elif(ready):
        m.d.sync += valid.eq(0)
