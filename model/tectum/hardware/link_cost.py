"""What a whole system adds to an engine: registers, host link, AER receiver and clocks."""

from tectum.hardware.registers import RING_MEMORY_BYTES
from tectum.hardware.resources import Resources
from tectum.integers import divide_up

# Yosys's counts with the engine as a black box, less the blocks of the link's AXI memory.
# The ConvNet's rows for xc6v and ecp5 are inferred from the others.
_LOGIC = {
    ("xc7", "events"): Resources(1240, 2030, 2, 0, 140),
    ("xc7", "video"): Resources(250, 520, 0, 0, 0),
    ("xc6v", "events"): Resources(2810, 4220, 7, 0, 190),
    ("xc6v", "video"): Resources(2070, 3150, 5, 0, 100),
    ("ecp5", "events"): Resources(2950, 2790, 8, 0, 210),
    ("ecp5", "video"): Resources(1650, 1450, 2, 0, 100),
}
_BLOCK_RAM_BYTES = {"xc6v": 4096, "ecp5": 2048}


def link_cost(family: str, engine: str, memory_bytes: int = RING_MEMORY_BYTES) -> Resources:
    """`memory_bytes` is the AXI memory, which is block RAM on all but the Zynq."""
    logic = _LOGIC[family, engine]
    blocks = divide_up(memory_bytes, _BLOCK_RAM_BYTES[family]) if family in _BLOCK_RAM_BYTES else 0
    return logic._replace(brams=logic.brams + blocks)
