"""The CRC-32 that closes both an Ethernet packet and a frame of Tectum's protocol."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC32_ETHERNET
from amaranth.lib.wiring import In, Out

from tectum_gateware.lib.fifo import frame_item

# Bytes that arrive from a wire cannot be made to wait.
ReceivedBytes = stream.Signature(frame_item(), always_ready=True)
SentBytes = stream.Signature(frame_item())


class CrcChecker(wiring.Component):
    """Passes frames on a clock later, CRC included, and marks those damaged whose CRC is wrong.

    Takes a byte a clock at `i`, and gives it at `o`. Neither can stall.
    """

    i: In(ReceivedBytes)
    o: Out(ReceivedBytes)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        m.submodules.crc = crc = CRC32_ETHERNET(data_width=8).create()
        m.d.comb += [crc.start.eq(i.valid & i.p.end), crc.valid.eq(i.valid & ~i.p.end)]
        m.d.comb += crc.data.eq(i.p.data)
        m.d.sync += [o.valid.eq(i.valid), o.p.eq(i.p)]
        with m.If(i.p.end):
            m.d.sync += o.p.data.eq(i.p.data[0] | ~crc.match_detected)
        return m


class CrcAppender(wiring.Component):
    """Pads a frame with zeros to `least_bytes`, and adds its CRC. Leaves no gap of its own.

    Takes a byte a clock at `i`, and holds it up while the padding and the CRC leave at `o`.
    """

    i: In(SentBytes)
    o: Out(SentBytes)

    def __init__(self, least_bytes: int = 0) -> None:
        self.least_bytes = least_bytes
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        m.submodules.crc = crc = CRC32_ETHERNET(data_width=8).create()
        missing = Signal(range(self.least_bytes + 1), init=self.least_bytes)
        crc_bytes = Signal(3)
        m.d.comb += crc.data.eq(i.p.data & ~i.p.end.replicate(8))
        with m.If(o.ready | ~o.valid):
            m.d.sync += [o.valid.eq(i.valid), o.p.data.eq(crc.data), o.p.end.eq(0)]
            with m.If(i.valid & (~i.p.end | missing.any())):
                m.d.comb += [crc.valid.eq(1), i.ready.eq(~i.p.end)]
                m.d.sync += missing.eq(missing - missing.any())
            with m.Elif(i.valid & ~crc_bytes[2]):
                m.d.sync += o.p.data.eq(crc.crc.word_select(crc_bytes[:2], 8))
                m.d.sync += crc_bytes.eq(crc_bytes + 1)
            with m.Elif(i.valid):
                m.d.comb += [crc.start.eq(1), i.ready.eq(1)]
                m.d.sync += [o.p.end.eq(1), crc_bytes.eq(0), missing.eq(self.least_bytes)]
        return m
