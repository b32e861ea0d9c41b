"""Packets as they appear on GMII, between a made-up host and a board with the default address."""

import socket
import struct
import zlib
from ipaddress import IPv4Address
from typing import NamedTuple

from tectum.hardware.protocol import DEFAULT_IP, DEFAULT_PORT, mac_address

GAP_BYTES = 12
_PREAMBLE = b"\x55" * 7 + b"\xd5"
_LEAST_BYTES = 60
_PORT_OFFSET, _PAYLOAD_OFFSET = 36, 42


class End(NamedTuple):
    mac: bytes
    ip: bytes
    port: int


_BOARD_IP = IPv4Address(DEFAULT_IP)
BOARD = End(mac_address(_BOARD_IP).to_bytes(6), _BOARD_IP.packed, DEFAULT_PORT)
HOST = End(bytes.fromhex("021122334455"), IPv4Address("192.168.1.254").packed, 61_001)


def udp_packet(source: End, target: End, payload: bytes) -> bytes:
    udp = struct.pack("!4H", source.port, target.port, 8 + len(payload), 0) + payload
    head = struct.pack("!BxH2xHBB", 0x45, 20 + len(udp), 0x4000, 64, socket.IPPROTO_UDP)
    addresses = source.ip + target.ip
    checksum = (-int.from_bytes(head + addresses) % 0xFFFF).to_bytes(2)
    return target.mac + source.mac + b"\x08\x00" + head + checksum + addresses + udp


def arp_packet(source: End, target: End, *, is_reply: bool) -> bytes:
    head = struct.pack("!3H2BH", 0x0806, 1, 0x0800, 6, 4, 1 + is_reply)
    to, wanted = (target.mac, target.mac) if is_reply else (b"\xff" * 6, bytes(6))
    return to + source.mac + head + source.mac + source.ip + wanted + target.ip


def on_wire(packet: bytes) -> bytes:
    """With its preamble, padding and check sequence."""
    packet = packet.ljust(_LEAST_BYTES, b"\0")
    return _PREAMBLE + packet + zlib.crc32(packet).to_bytes(4, "little")


def unwrap(seen: bytes) -> tuple[bytes, int]:
    """The payload and the host's port in what the board sent. Every other byte must be right."""
    packet = seen.removeprefix(_PREAMBLE)
    port, size = struct.unpack_from("!HH", packet, _PORT_OFFSET)
    payload = packet[_PAYLOAD_OFFSET:][: size - 8]
    if seen != on_wire(udp_packet(BOARD, HOST._replace(port=port), payload)):
        raise ValueError(f"The board sent a malformed packet: {seen.hex()}")
    return payload, port
