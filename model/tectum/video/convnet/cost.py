"""What the accelerator takes of an FPGA, estimated from its parameters alone."""

from typing import TYPE_CHECKING

from tectum.boards.families import Family
from tectum.hardware.ram_tiles import RamTiles
from tectum.hardware.resources import Cost
from tectum.video.convnet.grid import ALUS, LANES, WORD_BYTES

if TYPE_CHECKING:
    from tectum.video.convnet.params import ConvnetParams

# Two in an ALU, and one in its mapper.
_ALU_MULTIPLIERS = 3


def cost(params: ConvnetParams, family: Family) -> Cost:
    """Without the AXI memory, which on some boards is block RAM too."""
    # The line buffers and the output buffer each have a bank of even words, and one of odd.
    blocks = {
        "line buffers": 2 * params.tiles * _blocks(params.line_bytes // WORD_BYTES // 2),
        "weight buffer": LANES * _blocks(params.weight_steps),
        "output buffer": 2 * _blocks(params.output_words // 2),
    }
    scale, (shared, tile) = 18 / family.fabric.block_ram_kbits, family.convnet_logic
    luts, ffs, _, _, memory_luts = (
        int(one + params.tiles * each) for one, each in zip(shared, tile, strict=True)
    )
    dsps = params.peak_macs // (2 if params.packed else 1) + ALUS * _ALU_MULTIPLIERS
    return Cost(luts, memory_luts, ffs, dsps, {name: scale * n for name, n in blocks.items()})


def _blocks(words: int) -> int:
    """Block RAMs of 18 Kb."""
    return RamTiles.of(words, 8 * WORD_BYTES).blocks
