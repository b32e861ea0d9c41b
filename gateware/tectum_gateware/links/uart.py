"""A serial line with 8 data bits, no parity and one stop bit, that carries frames by SLIP."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from tectum_gateware.links.frame_crc import ReceivedBytes, SentBytes

# RFC 1055.
_END, _ESCAPE, _ESCAPED_END, _ESCAPED_ESCAPE = 0xC0, 0xDB, 0xDC, 0xDD
_LEAST_CLOCKS_PER_BIT = 4
_MOST_BAUD_ERROR = 0.02


def clocks_per_bit(clock_hz: int, baud: int) -> int:
    clocks = max(round(clock_hz / baud), _LEAST_CLOCKS_PER_BIT)
    if abs(clock_hz / clocks / baud - 1) > _MOST_BAUD_ERROR:
        raise ValueError(f"{clock_hz} Hz cannot make {baud} baud; {clock_hz // clocks} would work")
    return clocks


class UartReceiver(wiring.Component):
    """Samples each bit in its middle. The frame's CRC finds whatever the line has damaged."""

    rx: In(1, init=1)
    o: Out(stream.Signature(8, always_ready=True))

    def __init__(self, clocks_per_bit: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line, wait, bits_left = Signal(init=1), Signal(range(self.clocks_per_bit)), Signal(4)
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
    i: In(stream.Signature(8))
    tx: Out(1, init=1)

    def __init__(self, clocks_per_bit: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wait, bits = Signal(range(self.clocks_per_bit)), Signal(9)
        m.d.comb += self.i.ready.eq((wait == 0) & (bits == 0))
        with m.If(wait != 0):
            m.d.sync += wait.eq(wait - 1)
        with m.Elif(bits != 0):
            m.d.sync += [self.tx.eq(bits[0]), bits.eq(bits >> 1), wait.eq(self.clocks_per_bit - 1)]
        with m.Elif(self.i.valid):
            m.d.sync += [self.tx.eq(0), bits.eq(Cat(self.i.p, 1)), wait.eq(self.clocks_per_bit - 1)]
        return m


class SlipDecoder(wiring.Component):
    i: In(stream.Signature(8, always_ready=True))
    o: Out(ReceivedBytes)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        byte, o, escaped = self.i.p, self.o, Signal()
        m.d.sync += [o.valid.eq(self.i.valid & (byte != _ESCAPE)), o.p.end.eq(byte == _END)]
        with m.If(self.i.valid):
            m.d.sync += escaped.eq(byte == _ESCAPE)
        with m.If(byte == _END):
            m.d.sync += o.p.data.eq(escaped)
        with m.Else():
            m.d.sync += o.p.data.eq(Mux(escaped, Mux(byte == _ESCAPED_END, _END, _ESCAPE), byte))
        return m


class SlipEncoder(wiring.Component):
    i: In(SentBytes)
    o: Out(stream.Signature(8))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, second, second_due = self.i, self.o, Signal(8), Signal()
        m.d.comb += i.ready.eq(~o.valid)
        with m.If(o.valid):
            with m.If(o.ready):
                m.d.sync += [o.valid.eq(second_due), o.p.eq(second), second_due.eq(0)]
        with m.Elif(i.valid):
            special = ~i.p.end & i.p.data.matches(_END, _ESCAPE)
            m.d.sync += [o.valid.eq(1), second_due.eq(special)]
            m.d.sync += o.p.eq(Mux(i.p.end, _END, Mux(special, _ESCAPE, i.p.data)))
            m.d.sync += second.eq(Mux(i.p.data == _END, _ESCAPED_END, _ESCAPED_ESCAPE))
        return m
