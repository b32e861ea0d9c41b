"""The registers, declared once for the gateware, the manifest and the manual."""

import json
import zlib
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

from tectum.integers import divide_up, index_bits

IDENTITY = int.from_bytes(b"TECT")
ENGINES = {"events": 1, "video": 2, "scene": 3}
# Goes up when an engine answers otherwise, so that the driver refuses an older bitstream.
_REVISIONS = {"events": 3, "video": 2, "scene": 1}
COUNTER_BITS = 48
RING_COUNT_BITS = 24
SENSOR_PHASE_BITS = 24
FRAMES_READ_BITS, FRAME_CLOCK_BITS = 8, 24

# Where a Zynq's device tree puts the registers and the DMA memory: (address, bytes).
ZYNQ_REGISTERS = (0x43C0_0000, 0x1000)
ZYNQ_MEMORY = (0x1F00_0000, 0x100_0000)
# Block RAM for both rings of the event engine, behind the serial link.
RING_MEMORY_BYTES = 16_384


def ring_memory_bytes(link_kind: str) -> int:
    """A host waits a round trip for each ringful. On Ethernet that must be a small share."""
    return RING_MEMORY_BYTES * (16 if link_kind == "udp" else 1)


def zynq_memory(needed_bytes: int) -> tuple[int, int]:
    """The DMA memory for a model that needs so much. It grows downwards, by doubling."""
    address, least = ZYNQ_MEMORY
    size = max(least, 1 << index_bits(needed_bytes))
    return address + least - size, size


class Access(StrEnum):
    READ = "read"
    WRITE = "read, write"
    PULSE = "write"


class Register(NamedTuple):
    """A register of more than 32 bits takes two addresses, the low word first."""

    name: str
    address: int
    access: Access
    bits: int
    about: str

    @property
    def words(self) -> int:
        return divide_up(self.bits, 32)


def _block(address: int, *rows: tuple[str, Access, int, str]) -> tuple[Register, ...]:
    registers = []
    for name, access, bits, about in rows:
        registers.append(Register(name, address, access, bits, about))
        address += 4 * registers[-1].words
    return tuple(registers)


_R, _W, _P = Access.READ, Access.WRITE, Access.PULSE

CORE = _block(
    0x000,
    ("identity", _R, 32, "`TECT` in ASCII"),
    ("engine", _R, 2, "1 for events, 2 for video, 3 for `scene`"),
    ("map_checksum", _R, 32, "CRC-32 of the register map, which the manifest must match"),
    ("clock_hz", _R, 32, "The clock that the design was built for"),
    ("clocks", _R, COUNTER_BITS, "Clocks since power-on"),
    ("ready", _R, 1, "No reset or job is under way"),
    ("reset", _P, 1, "Soft reset: forgets the stream or the job, and keeps the model"),
)
LOADING = _block(
    0x020,
    ("load_address", _P, 32, "For events: where the next `load_data` goes"),
    ("load_data", _P, 32, "A word of the model. Advances `load_address`"),
)
EVENTS = _block(
    0x040,
    ("received", _R, COUNTER_BITS, "Events since the reset: the sum of the next three"),
    ("filtered", _R, COUNTER_BITS, "Events removed as noise, or outside the crop"),
    ("dropped", _R, COUNTER_BITS, "Events outside the sensor, or lost to overload"),
    ("processed", _R, COUNTER_BITS, "Events classified"),
    ("latency_cycles", _R, 8, "Clocks from filtered event to class, as measured"),
)
VIDEO = _block(
    0x080,
    ("work_address", _W, 32, "The program, the weights and the scratch space"),
    ("input_address", _W, 32, "The chips"),
    ("output_address", _W, 32, "The results"),
    ("chips", _W, 16, "Chips in the job"),
    ("start", _P, 1, "Starts the job. `ready` rises when its results are in memory"),
    ("job_clocks", _R, 32, "Clocks that the last job took"),
    ("job_fault", _R, 1, "The memory answered the last job with an error"),
)
SCENE = _block(
    0x0C0,
    ("slot_bytes", _W, 32, "For `scene`: from one frame's results to the next's"),
    ("frames_wait", _W, 1, "Under overload the input waits, and no frame is skipped"),
    ("frames_read", _W, FRAMES_READ_BITS, "Frames whose results the host has taken"),
    ("frames_skipped", _R, 32, "Frames skipped since the reset"),
    ("frame_clocks", _R, FRAME_CLOCK_BITS, "Clocks from the last frame's end to its report"),
)
_SHAPE_BASE, _CAPACITY_BASE = 0x100, 0x200
BLOCK_RAM = _block(0x400, ("memory_bytes", _R, 32, "Block RAM behind the UDP or the serial link"))
RINGS = _block(
    0x440,
    ("ring_run", _W, 1, "0 ends the open bursts, then zeroes the board's counts"),
    ("ring_stopped", _R, 1, "That is done"),
    ("ring_fault", _R, 1, "The memory answered with an error"),
    ("ring_mask", _W, RING_COUNT_BITS, "Each ring's size in 64-bit words, a power of two, less 1"),
    ("ring_in_base", _W, 32, "The input ring's address, a multiple of 128"),
    ("ring_in_head", _W, RING_COUNT_BITS, "Words that the host has put in"),
    ("ring_in_tail", _R, RING_COUNT_BITS, "Words that the board has taken"),
    ("ring_out_base", _W, 32, "The output ring's address, a multiple of 128"),
    ("ring_out_head", _R, RING_COUNT_BITS, "Words that the board has put out"),
    ("ring_out_tail", _W, RING_COUNT_BITS, "Words that the host has taken"),
)
SENSOR = _block(
    0x480,
    ("sensor_run", _W, 1, "Takes events from the AER pins, not from the input ring"),
    ("sensor_step", _W, SENSOR_PHASE_BITS, "Microseconds a clock, times 2^24"),
    ("sensor_mirror_x", _W, 15, "If not 0, x is this less the sensor's x"),
    ("sensor_mirror_y", _W, 15, "If not 0, y is this less the sensor's y"),
    ("sensor_t_us", _R, 32, "Time since `sensor_run` rose"),
    ("reports_only", _W, 1, "Leaves each event's own result out of the output ring"),
    ("results_left_out", _R, RING_COUNT_BITS, "How many, since `ring_run` rose"),
    ("reports_promised", _R, RING_COUNT_BITS, "How many of those had `reports` set"),
)

_NOT_FOR_SCENE = ("latency_cycles", "chips", "start", "job_clocks")
_ENGINE_BLOCKS = {
    "events": LOADING + EVENTS,
    "video": VIDEO,
    "scene": tuple(x for x in LOADING + EVENTS + VIDEO + SCENE if x.name not in _NOT_FOR_SCENE),
}
_LINK_BLOCKS = dict.fromkeys(("events", "scene"), BLOCK_RAM + RINGS + SENSOR) | {"video": BLOCK_RAM}


def _sizes(base: int, kind: str, names: Iterable[str]) -> tuple[Register, ...]:
    return _block(base, *((f"{kind}_{name}", _R, 32, "") for name in sorted(names)))


def core_registers(
    engine: str, shape: Iterable[str], capacity: Iterable[str]
) -> tuple[Register, ...]:
    """The registers of a stand-alone core whose parameters have these names."""
    sizes = _sizes(_SHAPE_BASE, "shape", shape) + _sizes(_CAPACITY_BASE, "capacity", capacity)
    return CORE + _ENGINE_BLOCKS[engine] + sizes


def describe(engine: str, shape: Iterable[str], capacity: Iterable[str]) -> dict[str, Any]:
    """The manifest's part: each register's `[address, bits]`, and what the first three hold."""
    registers = core_registers(engine, shape, capacity) + _LINK_BLOCKS[engine]
    places = {register.name: [register.address, register.bits] for register in registers}
    checksum = zlib.crc32(json.dumps(places).encode(), _REVISIONS[engine])
    expected = {"identity": IDENTITY, "engine": ENGINES[engine], "map_checksum": checksum}
    return {"registers": places, "expected": expected}


def markdown_table() -> str:
    """The table in docs/firmware.md, which `python -m tectum.hardware.registers` prints."""
    each = "One for each name in the manifest's `{}`, in alphabetical order. {}"
    sizes = (
        Register("shape_*", _SHAPE_BASE, _R, 32, each.format("shape", "A model must equal it")),
        Register("capacity_*", _CAPACITY_BASE, _R, 32, each.format("capacity", "A model must fit")),
    )
    lines = ["| Address | Register | Bits | Access | Meaning |", "|---|---|---|---|---|"]
    for r in CORE + LOADING + EVENTS + VIDEO + SCENE + sizes + BLOCK_RAM + RINGS + SENSOR:
        lines.append(f"| {r.address:#05x} | `{r.name}` | {r.bits} | {r.access} | {r.about} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(markdown_table())
