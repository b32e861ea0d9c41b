"""The largest accelerator that a board's budget allows."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tectum.boards import Board
from tectum.boards.families.xc7 import XC7
from tectum.errors import TectumError
from tectum.hardware.resources import Resources
from tectum.video.convnet.cost import cost
from tectum.video.convnet.grid import MAX_TILES

if TYPE_CHECKING:
    from tectum.video.convnet.params import ConvnetParams

# Line bytes, weight steps and output words, from the largest down.
_BUFFERS = (
    *((2**15, 4096, 1024), (2**14, 4096, 1024), (2**14, 2048, 512)),
    *((2**14, 1024, 512), (2**13, 1024, 512), (2**13, 512, 512)),
)
# Where block RAM is also the memory for weights and maps, that gets this share of it at least.
_MEMORY_SHARE = 0.5
_BLOCK_RAM_LATENCY_CYCLES, _PAGE_BYTES = 8, 4096


def largest_within(
    board: Board, usual: ConvnetParams, beside: Resources | None = None
) -> ConvnetParams:
    """Its buffers are at most `usual`'s. `beside` is the rest of the design, if not just a link."""
    link, family = board.family.link, board.family
    outside = {key: XC7.convnet[key] for key in ("memory_bytes", "memory_latency_cycles")}
    usual, blocks = replace(usual, **outside), board.capacity.brams
    kept = int(_MEMORY_SHARE * blocks) if link.ram_block_bytes else 0
    beside = (beside or link.cost("video", 0)).plus(Resources(0, 0, kept, 0, 0))
    sizes = [
        replace(usual, tiles=tiles, line_bytes=line, weight_steps=steps, output_words=words)
        for tiles in range(MAX_TILES, 0, -1)
        for line, steps, words in _BUFFERS
        if line <= usual.line_bytes and steps <= usual.weight_steps
    ]
    fitting = []
    for params in sizes:
        needs = cost(params, family).resources.plus(beside)
        if not (lacking := board.lacks(needs, share=family.roomy_share)):
            fitting.append((params, int(blocks - needs.brams)))
    if not fitting:
        raise TectumError(f"Even the smallest ConvNet accelerator does not fit. {lacking}")
    # Small buffers refuse some layers, and so must win a good deal of speed.
    params, spare = max(
        fitting, key=lambda x: x[0].tiles * (1.5 if x[0].weight_steps > 1024 else 1)
    )
    if not link.ram_block_bytes:
        return params
    memory_bytes = (kept + spare) * link.ram_block_bytes // _PAGE_BYTES * _PAGE_BYTES
    return replace(
        params, memory_bytes=memory_bytes, memory_latency_cycles=_BLOCK_RAM_LATENCY_CYCLES
    )
