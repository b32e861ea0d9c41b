"""What the accelerator takes of an FPGA, estimated from its parameters alone."""

from typing import TYPE_CHECKING

from tectum.boards.families import Family
from tectum.hardware.resources import Cost
from tectum.integers import divide_up
from tectum.video.convnet.grid import ALUS, LANES, WORD_BYTES

if TYPE_CHECKING:
    from tectum.video.convnet.params import ConvnetParams

# Two in an ALU, and one in its mapper.
_ALU_MULTIPLIERS = 3


def cost(params: "ConvnetParams", family: Family) -> Cost:
    """Without the AXI memory, which on some boards is block RAM too."""
    word_bits = 8 * WORD_BYTES
    blocks = {
        "line buffers": 2 * params.tiles * _blocks(params.line_bytes // WORD_BYTES // 2, word_bits),
        "weight buffer": LANES * _blocks(params.weight_steps, word_bits),
        "output buffer": _blocks(params.output_words, word_bits),
    }
    scale, (shared, tile) = 18 / family.fabric.block_ram_kbits, family.convnet_logic
    luts, ffs, _, _, memory_luts = (
        int(one + params.tiles * each) for one, each in zip(shared, tile, strict=True)
    )
    dsps = params.peak_macs // (2 if params.packed else 1) + ALUS * _ALU_MULTIPLIERS
    return Cost(luts, memory_luts, ffs, dsps, {name: scale * n for name, n in blocks.items()})


def _blocks(depth: int, width: int) -> int:
    """Block RAMs of 18 Kb, which are at most 36 bits wide."""
    return max(divide_up(width, 36), divide_up(depth * width, 18 * 1024))
