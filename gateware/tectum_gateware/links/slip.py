"""Frames on a serial line, by SLIP."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.links.frame_crc import ReceivedBytes, SentBytes

# RFC 1055.
_END, _ESCAPE, _ESCAPED_END, _ESCAPED_ESCAPE = 0xC0, 0xDB, 0xDC, 0xDD


class SlipDecoder(wiring.Component):
    """Undoes the escapes of the bytes at `i`, and marks the `end` of each frame at `o`.

    Takes a clock, and can't stall. An end that follows an escape is marked as damaged.
    """

    i: In(stream.Signature(8, always_ready=True))
    o: Out(ReceivedBytes)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        byte = self.i.p
        o = self.o
        escaped = Signal()
        m.d.sync += [o.valid.eq(self.i.valid & (byte != _ESCAPE)), o.p.end.eq(byte == _END)]
        with m.If(self.i.valid):
            m.d.sync += escaped.eq(byte == _ESCAPE)
        with m.If(byte == _END):
            m.d.sync += o.p.data.eq(escaped)
        with m.Else():
            m.d.sync += o.p.data.eq(Mux(escaped, Mux(byte == _ESCAPED_END, _END, _ESCAPE), byte))
        return m


class SlipEncoder(wiring.Component):
    """Escapes the bytes at `i`, and closes each frame, for a transmitter at `o`.

    Takes a byte every second clock at most, which is far more than a serial line carries.
    """

    i: In(SentBytes)
    o: Out(stream.Signature(8))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = self.i
        o = self.o
        second = Signal(8)
        second_due = Signal()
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
