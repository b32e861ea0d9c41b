"""UDP datagrams as they appear on GMII, between a made-up host and a board with the defaults."""

import socket
import struct
import zlib
from ipaddress import IPv4Address

from tectum.protocol import DEFAULT_IP, DEFAULT_PORT, mac_address

_PREAMBLE = b"\x55" * 7 + b"\xd5"
_LEAST_BYTES = 60
_BOARD_IP = IPv4Address(DEFAULT_IP)
_BOARD = mac_address(_BOARD_IP).to_bytes(6), _BOARD_IP.packed
_HOST = bytes.fromhex("020000000001"), (_BOARD_IP + 1).packed
_PORT_OFFSET, _PAYLOAD_OFFSET = 36, 42

_End = tuple[bytes, bytes, int]


def wrap(payload: bytes, host_port: int) -> bytes:
    return _packet((*_HOST, host_port), (*_BOARD, DEFAULT_PORT), payload)


def unwrap(packet: bytes) -> tuple[bytes, int]:
    """The payload and the host's port. Every other byte must be right too."""
    body = packet.removeprefix(_PREAMBLE)
    port, size = struct.unpack_from("!HH", body, _PORT_OFFSET)
    payload = body[_PAYLOAD_OFFSET:][: size - 8]
    if packet != _packet((*_BOARD, DEFAULT_PORT), (*_HOST, port), payload):
        raise ValueError(f"The board sent a malformed packet: {packet.hex()}")
    return payload, port


def _packet(source: _End, target: _End, payload: bytes) -> bytes:
    udp = struct.pack("!4H", source[2], target[2], 8 + len(payload), 0) + payload
    head = struct.pack("!BxH2xHBB", 0x45, 20 + len(udp), 0x4000, 64, socket.IPPROTO_UDP)
    addresses = source[1] + target[1]
    checksum = (-int.from_bytes(head + addresses) % 0xFFFF).to_bytes(2)
    body = target[0] + source[0] + b"\x08\x00" + head + checksum + addresses + udp
    body = body.ljust(_LEAST_BYTES, b"\0")
    return _PREAMBLE + body + zlib.crc32(body).to_bytes(4, "little")
