"""The sending side of a bus channel, with no logic between the bus and a flip-flop."""

from amaranth import Module, Mux, Signal, Value

from tectum_gateware.lib.delay import delay, flags, wire


def offer(m: Module, valid: Signal, ready: Value, start: Value) -> None:
    """Raise `valid` on `start`, which may come only while it is low, and hold it until `ready`.

    `ready` is the flip-flop's clock enable and `start` its set, which suits the Zynq's slow ports.
    The price is a clock of rest after each transfer.
    """
    with m.If(start):
        m.d.sync += valid.eq(1)
    with m.Elif(ready):
        m.d.sync += valid.eq(0)


def offer_words(m: Module, bus: Value, ready: Value, word: Value) -> Value:
    """`offer` at a word a clock. Bit 0 of `word` and of `bus` is `valid`. Says if `word` is taken.

    `ready` is the clock enable of every bit. But a bus may keep it low until it is offered
    something. So an empty register holds 0, and each bit has a set of its own to fill it.
    That a word was refused is known a clock late, and so a copy of it is kept.
    """
    refused = Signal()
    offered = Signal(len(word))
    m.d.comb += [
        refused.eq(flags(m, offered[0] & bus[0], 1)[-1] & ~delay(m, ready)),
        offered.eq(Mux(refused, delay(m, offered), word & word[0].replicate(len(word)))),
    ]
    sets = wire(m, offered & (~bus[0]).replicate(len(word)))
    for bit, new, is_set in zip(bus, offered, sets, strict=True):
        with m.If(is_set):
            m.d.sync += bit.eq(1)
        with m.Elif(ready):
            m.d.sync += bit.eq(new)
    return ~refused
