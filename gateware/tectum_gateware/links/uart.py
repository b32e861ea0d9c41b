"""A serial line with 8 data bits, no parity and one stop bit."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from tectum.errors import TectumError

_LEAST_CLOCKS_PER_BIT = 4
_MOST_BAUD_ERROR = 0.02


def clocks_per_bit(clock_hz: int, baud: int) -> int:
    clocks = max(round(clock_hz / baud), _LEAST_CLOCKS_PER_BIT)
    if abs(clock_hz / clocks / baud - 1) > _MOST_BAUD_ERROR:
        raise TectumError(
            f"A clock of {clock_hz / 1e6:g} MHz cannot make the serial link's {baud} baud. Set the "
            f"board's `clock_mhz` to {clocks * baud / 1e6:g}."
        )
    return clocks


class UartReceiver(wiring.Component):
    """Samples each bit in its middle. The frame's CRC finds whatever the line has damaged.

    `rx` is the pin, which needs no synchroniser before it. `o` pulses with each byte.
    """

    rx: In(1, init=1)
    o: Out(stream.Signature(8, always_ready=True))

    def __init__(self, clocks_per_bit: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line = Signal(init=1)
        wait = Signal(range(self.clocks_per_bit))
        bits_left = Signal(4)
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)
        m.d.sync += [self.o.valid.eq(0), wait.eq(wait - 1)]
        with m.If(bits_left == 0):
            m.d.sync += [
                wait.eq((self.clocks_per_bit - 1) // 2 - 1),
                bits_left.eq(Mux(line, 0, 10)),
            ]
        with m.Elif(wait == 0):
            m.d.sync += [wait.eq(self.clocks_per_bit - 1), bits_left.eq(bits_left - 1)]
            with m.If(bits_left == 1):
                m.d.sync += self.o.valid.eq(line)
            with m.Elif((bits_left == 10) & line):
                m.d.sync += bits_left.eq(0)
            with m.Else():
                m.d.sync += self.o.p.eq(Cat(self.o.p[1:], line))
        return m


class UartTransmitter(wiring.Component):
    """Sends each byte of `i` on the pin `tx`, in ten times `clocks_per_bit`.

    The stop bit is shifted out behind the data, so an empty register shows the end without a
    counter.
    """

    i: In(stream.Signature(8))
    tx: Out(1, init=1)

    def __init__(self, clocks_per_bit: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wait = Signal(range(self.clocks_per_bit))
        bits = Signal(9)
        m.d.comb += self.i.ready.eq((wait == 0) & (bits == 0))
        with m.If(wait != 0):
            m.d.sync += wait.eq(wait - 1)
        with m.Elif(bits != 0):
            m.d.sync += [self.tx.eq(bits[0]), bits.eq(bits >> 1), wait.eq(self.clocks_per_bit - 1)]
        with m.Elif(self.i.valid):
            m.d.sync += [self.tx.eq(0), bits.eq(Cat(self.i.p, 1)), wait.eq(self.clocks_per_bit - 1)]
        return m
