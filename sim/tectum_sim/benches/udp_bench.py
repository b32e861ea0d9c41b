"""The UDP system on cocotbext-eth's GMII."""

import random
import zlib
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import SimTimeoutError, with_timeout
from cocotbext.eth import GmiiFrame, GmiiSink, GmiiSource

from tectum_sim.benches.bench_wire import BenchWire, check_round_trip
from tectum_sim.benches.streams import start
from tectum_sim.links.ethernet import BOARD, HOST, arp_packet, on_wire, udp_packet, unwrap

_ELSEWHERE = bytes([192, 168, 1, 51])


class _Network:
    """Loses or damages a share `loss` of the packets in each direction."""

    def __init__(self, dut: Any) -> None:
        self.loss, self._random = 0.0, random.Random(1)
        # The PHY's clock is 250 parts per million faster than the board's.
        Clock(dut.eth_rx_clk, 7998, "ps").start()
        self.source = GmiiSource(dut.gmii_rx_data, dut.gmii_rx_er, dut.gmii_rx_dv, dut.eth_rx_clk)
        self.sink = GmiiSink(dut.gmii_tx_data, None, dut.gmii_tx_en, dut.clk)
        self.source.log.setLevel("WARNING")
        self.sink.log.setLevel("WARNING")

    async def packet(self) -> bytes | None:
        await self.source.wait()
        try:
            frame = await with_timeout(self.sink.recv(), 50, "us")
        except SimTimeoutError:
            return None
        assert frame.check_fcs() and len(frame.get_payload()) >= 60
        return on_wire(bytes(frame.get_payload()))

    async def send(self, payload: bytes) -> None:
        frame = GmiiFrame.from_payload(udp_packet(HOST, BOARD, payload))
        if self._random.random() < self.loss:
            if self._random.random() < 0.5:
                return
            frame.data[self._random.randrange(8, len(frame.data))] ^= 0x10
        await self.source.send(frame)

    async def receive(self) -> bytes | None:
        while packet := await self.packet():
            payload, port = unwrap(packet)
            assert port == HOST.port
            if self._random.random() >= self.loss:
                return payload
        return None


async def _start(dut: Any) -> _Network:
    """Finds the board by ARP, as a host would."""
    await start(dut, period_ns=8)
    network = _Network(dut)
    await network.source.send(GmiiFrame.from_payload(arp_packet(HOST, BOARD, is_reply=False)))
    assert await network.packet() == on_wire(arp_packet(BOARD, HOST, is_reply=True))
    return network


@cocotb.test()
async def full_frames_back_to_back(dut: Any) -> None:
    network = await _start(dut)
    link = await check_round_trip(BenchWire(network.send, network.receive), 2200, rounds=1)
    assert link.resent_frames == 0


@cocotb.test()
async def lost_and_damaged_packets(dut: Any) -> None:
    network = await _start(dut)
    network.loss = 0.3
    link = await check_round_trip(BenchWire(network.send, network.receive), 400, rounds=2)
    assert link.resent_frames > 2


@cocotb.test()
async def other_traffic_gets_no_answer(dut: Any) -> None:
    network = await _start(dut)
    request = bytes(4) + zlib.crc32(bytes(4)).to_bytes(4, "little")
    good = udp_packet(HOST, BOARD, request)
    packets = [
        arp_packet(HOST, BOARD._replace(ip=_ELSEWHERE), is_reply=False),
        arp_packet(HOST, BOARD, is_reply=True),
        udp_packet(HOST, BOARD, bytes(8)),
        udp_packet(HOST, BOARD, request[:7]),
        udp_packet(HOST, BOARD._replace(mac=HOST.mac), request),
        udp_packet(HOST, BOARD._replace(ip=_ELSEWHERE), request),
        udp_packet(HOST, BOARD._replace(port=BOARD.port + 1), request),
        good[:20] + b"\x20" + good[21:],  # a fragment
        good[:23] + b"\x06" + good[24:],  # TCP
    ]
    flagged = GmiiFrame.from_payload(good)
    flagged.error = [0] * 30 + [1, 0]
    for frame in (*map(GmiiFrame.from_payload, packets), flagged, GmiiFrame.from_raw_payload(b"x")):
        await network.source.send(frame)
    assert await network.packet() is None
    await network.send(request)
    assert await network.receive() is not None
