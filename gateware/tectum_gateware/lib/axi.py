"""The AXI buses, as their masters see them.

Members have the names of the AXI specification, by which Vivado and cocotbext-axi find them.
A member with an initial value needs no driver.
"""

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

BEAT_BYTES = 8
# The Zynq's ports are AXI3, which allows no longer burst. No AXI burst may cross a page.
MAX_BURST_BEATS = 16
PAGE_BYTES = 4096
REGISTER_ADDRESS_BITS = 12

_INCREMENTING = 0b01
_BUFFERABLE = 0b0011


def _channel(name: str, **payload: wiring.Member) -> dict[str, wiring.Member]:
    members = {"valid": Out(1), "ready": In(1), **payload}
    return {name + suffix: member for suffix, member in members.items()}


def _returning(name: str, **payload: wiring.Member) -> dict[str, wiring.Member]:
    return {key: member.flip() for key, member in _channel(name, **payload).items()}


def _bursting(*, data_bits: int, id_bits: int, length_bits: int) -> wiring.Signature:
    lanes = data_bits // 8
    address = {
        "id": Out(id_bits),
        "addr": Out(32),
        "len": Out(length_bits),
        "size": Out(3, init=lanes.bit_length() - 1),
        "burst": Out(2, init=_INCREMENTING),
        "cache": Out(4, init=_BUFFERABLE),
        "prot": Out(3),
    }
    return wiring.Signature(
        _channel("aw", **address)
        | _channel("w", data=Out(data_bits), strb=Out(lanes, init=(1 << lanes) - 1), last=Out(1))
        | _returning("b", id=Out(id_bits), resp=Out(2))
        | _channel("ar", **address)
        | _returning("r", id=Out(id_bits), data=Out(data_bits), resp=Out(2), last=Out(1))
    )


# AXI4 that is also valid AXI3: whole aligned beats, one ID, and `len` below MAX_BURST_BEATS.
Axi = _bursting(data_bits=8 * BEAT_BYTES, id_bits=1, length_bits=8)

# The Zynq's general-purpose master port.
ZynqGp = _bursting(data_bits=32, id_bits=12, length_bits=4)

AxiLite = wiring.Signature(
    _channel("aw", addr=Out(REGISTER_ADDRESS_BITS))
    | _channel("w", data=Out(32), strb=Out(4, init=0b1111))
    | _returning("b", resp=Out(2))
    | _channel("ar", addr=Out(REGISTER_ADDRESS_BITS))
    | _returning("r", data=Out(32), resp=Out(2))
)

AxiStream = wiring.Signature(_channel("t", data=Out(8 * BEAT_BYTES)))
