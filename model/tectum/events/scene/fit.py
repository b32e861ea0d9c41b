"""The hardware that a board gets for some frames, and what it costs."""

from collections import Counter
from dataclasses import replace

from tectum.boards import Board
from tectum.boards.families import Family
from tectum.errors import TectumError
from tectum.events.fpga.cost import cost as events_cost
from tectum.events.scene.params import COUNT_BITS, RESULT_SLOTS, FrameParams, SceneParams
from tectum.hardware.ram_tiles import RamTiles
from tectum.hardware.registers import ring_memory_bytes
from tectum.hardware.resources import Cost
from tectum.video.convnet.cost import cost as convnet_cost
from tectum.video.convnet.graph import Graph
from tectum.video.convnet.grid import BURST_WORDS
from tectum.video.convnet.params import ConvnetParams
from tectum.video.convnet.plan import plan_graph
from tectum.video.convnet.schedule import predict_cycles
from tectum.video.convnet.sizing import largest_within

_DRAM_RING_BYTES = 2**20
# These networks are small, and gain nothing by more.
_BUFFERS = {"line_bytes": 2**14, "weight_steps": 2048}
# Of the frame maker and the arbiter, fitted to Yosys's counts.
_LUTS, _FFS, _MEMORY_LUTS, _LUTS_A_SLICE, _FFS_A_SLICE = 1500, 2200, 250, 120, 200


def hardware_for(frames: FrameParams, board: Board) -> SceneParams:
    """The accelerator gets what the filters, the frames and the link leave."""
    family, link = board.family, board.family.link
    rings = ring_memory_bytes(link.kind) if link.ram_block_bytes else _DRAM_RING_BYTES
    beside = _frames_cost(frames, family).resources.plus(link.cost("events", rings))
    buffers = {name: min(family.convnet[name], most) for name, most in _BUFFERS.items()}
    convnet = largest_within(board, ConvnetParams(**{**family.convnet, **buffers}), beside)
    if not link.ram_block_bytes:
        convnet = replace(convnet, memory_bytes=convnet.memory_bytes - rings)
    return SceneParams(frames, convnet, rings)


def latency_cycles(graph: Graph, params: SceneParams, board: Board) -> int:
    """From a frame's end to its result, as predicted. A network that does not fit is refused."""
    try:
        plan = plan_graph(graph, params.convnet, RESULT_SLOTS)
    except TectumError as error:
        raise TectumError(f"For {board.name}: {error}") from error
    # A frame leaves at a pixel a clock, or a word every second clock.
    frames = params.frames
    return max(frames.stored_pixels, 2 * BURST_WORDS * frames.bursts) + predict_cycles(plan, 1)


def cost(params: SceneParams, family: Family, filters: bool = True) -> Cost:
    """Without the memory that it reaches by AXI."""
    return _joined(
        _frames_cost(params.frames, family, filters), convnet_cost(params.convnet, family)
    )


def _frames_cost(frames: FrameParams, family: Family, filters: bool = True) -> Cost:
    fabric = family.fabric
    banks = 2 * RamTiles.of(frames.stored_pixels, COUNT_BITS * frames.frame_shape[2]).blocks
    luts = fabric.control_factor * (_LUTS + _LUTS_A_SLICE * frames.slices)
    memories = {"frame store": banks * 18 / fabric.block_ram_kbits}
    own = Cost(luts, _MEMORY_LUTS, _FFS + _FFS_A_SLICE * frames.slices, 0, memories)
    # The filters are PCA-RECT's, and cost what they add to that.
    bare = events_cost(frames.front, family, filters=False)
    return _joined(own, _joined(events_cost(frames.front, family, filters), bare, -1))


def _joined(one: Cost, other: Cost, sign: int = 1) -> Cost:
    luts, ffs, _, dsps, memory_luts = (
        x + sign * y for x, y in zip(one.resources, other.resources, strict=True)
    )
    blocks = Counter(one.memories)
    blocks.update({name: sign * count for name, count in other.memories.items()})
    return Cost(int(luts), int(memory_luts), int(ffs), int(dsps), dict(+blocks))
