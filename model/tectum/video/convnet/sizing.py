"""The largest accelerator that a board's budget allows."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tectum.boards import Board
from tectum.boards.families.xc7 import XC7
from tectum.errors import TectumError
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
_BLOCK_RAM_LATENCY_CYCLES = 8


def largest_within(board: Board, usual: "ConvnetParams") -> "ConvnetParams":
    link, family = board.family.link, board.family
    outside = {key: XC7.convnet[key] for key in ("memory_bytes", "memory_latency_cycles")}
    usual, blocks = replace(usual, **outside), board.capacity.brams
    kept = int(_MEMORY_SHARE * blocks) * (link.ram_block_bytes or 0)
    sizes = [
        replace(usual, tiles=tiles, line_bytes=line, weight_steps=steps, output_words=words)
        for tiles in range(MAX_TILES, 0, -1)
        for line, steps, words in _BUFFERS
    ]
    fitting = []
    for params in sizes:
        needs = cost(params, family).resources.plus(link.cost("video", kept))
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
    memory_bytes = kept + spare * link.ram_block_bytes
    return replace(
        params, memory_bytes=memory_bytes, memory_latency_cycles=_BLOCK_RAM_LATENCY_CYCLES
    )
