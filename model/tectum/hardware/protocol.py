"""The protocol of the UDP and serial links, for the gateware and, by the manifest, the firmware.

A frame is little-endian 32-bit words, closed by the CRC-32 of Ethernet. A request is a header
and commands, each followed by the words that it writes. The reply is the same header and the
words that were read.

The board executes a request only if its `sequence` is one more than the last one's. To any other
it repeats its last reply. So a request can be sent again safely, and a late one does no harm.
A `quiet` request that is executed gets no reply, which spares a fast host most of its waking.
"""

from enum import IntEnum
from ipaddress import IPv4Address
from typing import Any

from tectum.hardware.layout import Layout
from tectum.hardware.registers import ZYNQ_REGISTERS

HEADER = Layout(sequence=16, session=15, quiet=1)
# `address` counts 32-bit words. It advances in the memory, and stays the same for a register.
COMMAND = Layout(address=20, count=10, operation=2)


class Operation(IntEnum):
    WRITE_REGISTER = 0
    READ_REGISTER = 1
    WRITE_MEMORY = 2
    READ_MEMORY = 3


# With its CRC, such a frame fills an Ethernet packet.
FRAME_WORDS = 367
# The UDP board queues so many requests. It writes the memory faster than any wire brings them.
WINDOW_FRAMES = 8

DEFAULT_IP = "192.168.1.50"
DEFAULT_PORT = 5050
DEFAULT_BAUD = 3_000_000


def mac_address(ip: IPv4Address) -> int:
    """Locally administered. It ends in the IP address, so that two boards differ."""
    return 0x0254 << 32 | int(ip)


def describe() -> dict[str, Any]:
    return {
        "header": HEADER.describe(),
        "command": COMMAND.describe(),
        "operations": {operation.name: operation.value for operation in Operation},
        "frame_words": FRAME_WORDS,
        "window_frames": WINDOW_FRAMES,
        "port": DEFAULT_PORT,
        "baud": DEFAULT_BAUD,
        "zynq_registers": ZYNQ_REGISTERS,
    }
