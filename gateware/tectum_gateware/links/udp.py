"""One UDP port on IPv4 and Ethernet, with the ARP replies by which a host finds it."""

from ipaddress import IPv4Address
from typing import NamedTuple

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.links.frame_crc import ReceivedBytes, SentBytes

# An ARP packet is as long as the Ethernet, IPv4 and UDP headers together.
_HEADER_BYTES = 42
_IP_BYTES, _UDP_BYTES = 20, 8
_IPV4, _ARP, _UDP = 0x0800, 0x0806, 17
_VERSION_AND_SIZE, _DO_NOT_FRAGMENT, _FRAGMENT_BITS, _TIME_TO_LIVE = 0x45, 0x4000, 0x3FFF, 64
_ARP_FOR_IPV4 = 0x0001_0800_06_04
_ARP_REQUEST, _ARP_REPLY = 1, 2

Peer = data.StructLayout({"mac": 48, "ip": 32, "port": 16})


class Address(NamedTuple):
    mac: int
    ip: IPv4Address
    port: int


class _Match(NamedTuple):
    """A big-endian field of a header, and what its bits under `mask` must be."""

    offset: int
    size: int
    value: int
    mask: int = -1


class UdpReceiver(wiring.Component):
    """Gives out the payloads sent to `address`, and notes who asks for it by ARP.

    Packets come at `i` and payloads leave at `o`, a byte a clock with no stall. `sender` is a
    payload's source. `arp_asked` pulses for a request from `arp_sender`.

    Packets with IP options, in fragments or with a VLAN tag are ignored. So are the IP and UDP
    checksums, since the packet's and the payload's CRCs cover more.
    """

    i: In(ReceivedBytes)
    o: Out(ReceivedBytes)
    sender: Out(Peer)
    arp_asked: Out(1)
    arp_sender: Out(Peer)

    def __init__(self, address: Address) -> None:
        self.address = address
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, (mac, ip, port) = self.i, self.o, self.address
        # One bit for each byte of the header, and a last one that stays.
        place = Signal(_HEADER_BYTES + 1, init=1)
        in_payload, ends = place[-1], i.valid & i.p.end
        with m.If(ends):
            m.d.sync += place.eq(1)
        with m.Elif(i.valid & ~in_payload):
            m.d.sync += place.eq(place << 1)

        def matches(*fields: _Match) -> Signal:
            wrong = []
            fits = Signal(init=1)
            for offset, size, value, mask in fields:
                for byte in range(size):
                    shift = 8 * (size - 1 - byte)
                    differs = (i.p.data ^ value >> shift & 0xFF) & (mask >> shift & 0xFF)
                    wrong.append(place[offset + byte] & differs.any())
            found = Signal(len(wrong))
            m.d.sync += found.eq(Cat(wrong) & (i.valid & ~i.p.end).replicate(len(wrong)))
            m.d.sync += fits.eq(ends | fits & ~found.any())
            return fits

        def field(offset: int, size: int) -> Signal:
            value = Signal(8 * size)
            with m.If(i.valid & place[offset : offset + size].any()):
                m.d.sync += value.eq(Cat(i.p.data, value))
            return value

        is_udp = matches(
            _Match(0, 6, mac),
            _Match(12, 2, _IPV4),
            _Match(14, 1, _VERSION_AND_SIZE),
            _Match(20, 2, 0, _FRAGMENT_BITS),
            _Match(23, 1, _UDP),
            _Match(30, 4, int(ip)),
            _Match(36, 2, port),
        )
        is_arp = matches(
            _Match(12, 2, _ARP),
            _Match(14, 6, _ARP_FOR_IPV4),
            _Match(20, 2, _ARP_REQUEST),
            _Match(38, 4, int(ip)),
        )
        source_mac, udp_bytes = field(6, 6), field(38, 2)

        # Padding and the check sequence follow the payload.
        left = Signal(16)
        m.d.sync += [o.valid.eq(0), o.p.eq(i.p), self.arp_asked.eq(0)]
        with m.If(~in_payload):
            m.d.sync += left.eq(udp_bytes - _UDP_BYTES)
        with m.Elif(i.valid & is_udp & (i.p.end | left.any())):
            m.d.sync += [o.valid.eq(1), left.eq(left - 1)]
        udp_sender, arp_ip = Cat(source_mac, field(26, 4), field(34, 2)), field(28, 4)
        with m.If(ends & in_payload & ~i.p.data[0]):
            with m.If(is_udp):
                m.d.sync += self.sender.eq(udp_sender)
            with m.If(is_arp):
                m.d.sync += [self.arp_asked.eq(1), self.arp_sender.eq(Cat(source_mac, arp_ip))]
        return m


class UdpSender(wiring.Component):
    """Sends each frame, of `payload_bytes`, to `peer`, and an ARP reply after each `arp_asked`.

    Payloads come at `i` and packets leave at `o`, a byte a clock. An ARP reply goes to `arp_peer`.
    """

    i: In(SentBytes)
    payload_bytes: In(16)
    peer: In(Peer)
    arp_asked: In(1)
    arp_peer: In(Peer)
    o: Out(SentBytes)

    def __init__(self, address: Address) -> None:
        self.address = address
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        mac, ip = Const(self.address.mac, 48), Const(int(self.address.ip), 32)
        peer = Signal(Peer)
        ip_bytes = Signal(16)
        udp_bytes = Signal(16)
        total = Signal(17)
        arp_due = Signal()
        has_payload = Signal()
        ip_head = _joined(Const(_VERSION_AND_SIZE << 8, 16), ip_bytes, Const(_DO_NOT_FRAGMENT, 32))
        ip_head = _joined(ip_head, Const(_TIME_TO_LIVE, 8), Const(_UDP, 8))
        udp_header = _joined(
            *(peer.mac, mac, Const(_IPV4, 16)),
            *(ip_head, ~total[:16], ip, peer.ip),
            *(Const(self.address.port, 16), peer.port, udp_bytes, Const(0, 16)),
        )
        arp_reply = _joined(
            *(self.arp_peer.mac, mac, Const(_ARP, 16)),
            *(Const(_ARP_FOR_IPV4, 48), Const(_ARP_REPLY, 16)),
            *(mac, ip, self.arp_peer.mac, self.arp_peer.ip),
        )
        header = Signal(8 * _HEADER_BYTES, reset_less=True)
        left = Signal(range(_HEADER_BYTES))
        summed = Signal(len(ip_head) + 64, reset_less=True)
        steps = Signal(4)

        moves = ~o.valid | o.ready
        with m.If(o.ready):
            m.d.sync += o.valid.eq(0)
        with m.FSM():
            with m.State("idle"):
                m.d.sync += [left.eq(_HEADER_BYTES - 1), has_payload.eq(~arp_due), arp_due.eq(0)]
                m.d.sync += [peer.eq(self.peer), header.eq(arp_reply), total.eq(0), steps.eq(0)]
                m.d.sync += udp_bytes.eq(self.payload_bytes + _UDP_BYTES)
                m.d.sync += ip_bytes.eq(self.payload_bytes + (_UDP_BYTES + _IP_BYTES))
                with m.If(arp_due):
                    m.next = "header"
                with m.Elif(i.valid):
                    m.next = "gather"
            with m.State("gather"):
                m.d.sync += summed.eq(Cat(ip_head, ip, peer.ip))
                m.next = "checksum"
            with m.State("checksum"):
                # The steps after the last 16-bit word fold the carries in.
                m.d.sync += total.eq(total[:16] + summed[:16] + total[16])
                m.d.sync += [summed.eq(summed >> 16), steps.eq(steps + 1), header.eq(udp_header)]
                with m.If(steps == len(summed) // 16 + 2):
                    m.next = "header"
            with m.State("header"), m.If(moves):
                m.d.sync += [o.valid.eq(1), o.p.data.eq(header[-8:]), o.p.end.eq(0)]
                m.d.sync += [header.eq(header << 8), left.eq(left - 1)]
                with m.If(left == 0):
                    m.next = "payload"
            with m.State("payload"), m.If(moves):
                m.d.comb += i.ready.eq(has_payload)
                m.d.sync += [o.valid.eq(i.valid | ~has_payload), o.p.eq(i.p)]
                with m.If(~has_payload | i.valid & i.p.end):
                    m.d.sync += o.p.end.eq(1)
                    m.next = "idle"
        with m.If(self.arp_asked):
            m.d.sync += arp_due.eq(1)
        return m


def _joined(*fields: Value) -> Value:
    """The fields in the network's order: the first is the most significant."""
    return Cat(reversed(fields))
