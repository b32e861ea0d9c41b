"""What the accelerator takes of an FPGA, estimated from its parameters alone."""

from tectum.hardware.resources import Cost
from tectum.integers import divide_up
from tectum.video.convnet.params import ALUS, LANES, WORD_BYTES, ConvnetParams

# For the shared blocks and for each tile. The sums are Yosys's counts for the presets.
_LUTS = {"xc7": (2750, 970), "xc6v": (2750, 970), "ecp5": (3700, 2000)}
_MEMORY_LUTS = {"xc7": (200, 30), "xc6v": (200, 30), "ecp5": (0, 0)}
_FFS = {"xc7": (3600, 2150), "xc6v": (3600, 2150), "ecp5": (5300, 3200)}
# Two in an ALU, and one in its mapper.
_ALU_MULTIPLIERS = 3


def cost(params: ConvnetParams, family: str) -> Cost:
    """Without the AXI memory, which on some boards is block RAM too."""
    word_bits = 8 * WORD_BYTES
    program, channels, tables = params.program_region, params.channel_region, params.mapper_region
    blocks = {
        "line buffers": 2 * params.tiles * _blocks(params.line_bytes // WORD_BYTES // 2, word_bits),
        "weight buffer": LANES * _blocks(params.weight_steps, word_bits),
        "output buffer": _blocks(params.output_words, word_bits),
        "program": _blocks(program.depth, program.width),
        "channels": ALUS * _blocks(channels.depth // ALUS, channels.width),
        "mapper tables": ALUS * _blocks(tables.depth, tables.width),
    }
    scale = 1 if family == "ecp5" else 0.5
    luts, memory_luts, ffs = (
        shared + params.tiles * each
        for shared, each in (_LUTS[family], _MEMORY_LUTS[family], _FFS[family])
    )
    dsps = params.peak_macs // (2 if params.packed else 1) + ALUS * _ALU_MULTIPLIERS
    return Cost(luts, memory_luts, ffs, dsps, {name: scale * n for name, n in blocks.items()})


def _blocks(depth: int, width: int) -> int:
    """Block RAMs of 18 Kb, which are at most 36 bits wide."""
    return max(divide_up(width, 36), divide_up(depth * width, 18 * 1024))
