"""A gigabit Ethernet MAC on GMII. `sync` is the 125 MHz transmit clock."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import AsyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from tectum_gateware.lib.chain import chain
from tectum_gateware.lib.fifo import FrameFifo, frame_item
from tectum_gateware.links.frame_crc import CrcAppender, CrcChecker, ReceivedBytes, SentBytes

GMII_HZ = 125_000_000
_PREAMBLE, _START_OF_FRAME = 0x55, 0xD5
_PREAMBLE_BYTES, _GAP_BYTES, _LEAST_BYTES = 7, 12, 60


class GmiiReceiver(wiring.Component):
    """Packets from the pins, which are in the domain `eth_rx`, with their check sequence.

    The pins are `data`, `dv` and `er`. `o` gives a byte a clock, and can't stall.

    The two clocks differ by parts per million, which the gap between packets makes up for.
    """

    data: In(8)
    dv: In(1)
    er: In(1)
    o: Out(ReceivedBytes)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        item = Signal(frame_item())
        in_packet = Signal()
        damaged = Signal()
        m.submodules.crossing = crossing = AsyncFIFOBuffered(
            width=frame_item().size, depth=33, w_domain="eth_rx", r_domain="sync"
        )
        data = Signal(8)
        dv = Signal()
        er = Signal()
        m.d.eth_rx += Cat(data, dv, er).eq(Cat(self.data, self.dv, self.er))
        m.d.eth_rx += [crossing.w_en.eq(in_packet), item.data.eq(data), item.end.eq(~dv)]
        with m.If(~dv):
            m.d.eth_rx += [in_packet.eq(0), damaged.eq(0), item.data.eq(damaged)]
        with m.Else():
            m.d.eth_rx += in_packet.eq(in_packet | (data == _START_OF_FRAME))
            m.d.eth_rx += damaged.eq(damaged | er)
        m.d.comb += [crossing.w_data.eq(item), crossing.r_en.eq(1)]

        m.submodules.checker = checker = CrcChecker()
        m.d.comb += [checker.i.valid.eq(crossing.r_rdy), checker.i.p.eq(crossing.r_data)]
        wiring.connect(m, checker.o, wiring.flipped(self.o))
        return m


class GmiiTransmitter(wiring.Component):
    """Stores a whole packet before it sends it, so `i` may have gaps.

    The pins are `data` and `en`, which give a byte a clock.
    """

    i: In(SentBytes)
    data: Out(8)
    en: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.appender = appender = CrcAppender(_LEAST_BYTES)
        m.submodules.packets = packets = FrameFifo(8, 2048)
        chain(m, wiring.flipped(self.i), appender, packets.i)

        packet = packets.o
        count = Signal(range(_GAP_BYTES))
        m.d.sync += count.eq(count + 1)
        with m.FSM():
            with m.State("idle"):
                m.d.sync += count.eq(0)
                with m.If(packet.valid):
                    m.next = "preamble"
            with m.State("preamble"):
                m.d.sync += [self.en.eq(1), self.data.eq(_PREAMBLE)]
                with m.If(count == _PREAMBLE_BYTES):
                    m.d.sync += self.data.eq(_START_OF_FRAME)
                    m.next = "packet"
            with m.State("packet"):
                m.d.comb += packet.ready.eq(1)
                m.d.sync += [self.en.eq(~packet.p.end), self.data.eq(packet.p.data), count.eq(0)]
                with m.If(packet.p.end):
                    m.next = "gap"
            with m.State("gap"), m.If(count == _GAP_BYTES - 1):
                m.next = "idle"
        return m
