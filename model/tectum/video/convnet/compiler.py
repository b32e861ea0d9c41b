"""From an integer network to the accelerator's program and the contents of its ROMs.

The passes: `lowering` folds layers into stages, `quantiser` makes them integer, `walk` turns
their geometry into bytes, `memory_map` places them, `tiling` cuts them to the buffers, and this
module encodes the result. `schedule` predicts its clocks.
"""

from dataclasses import dataclass

import numpy as np

from tectum.video.convnet.arithmetic import MAPPER_SHIFT
from tectum.video.convnet.exact import IntegerStage
from tectum.video.convnet.network import Network
from tectum.video.convnet.params import (
    BURST_BYTES,
    BURST_WORDS,
    GROUP_CHANNELS,
    INSTRUCTION_WORDS,
    LANES,
    WORD_BYTES,
    ConvnetParams,
)
from tectum.video.convnet.placement.walk import TOTALS_PER_GROUP, Walk
from tectum.video.convnet.plan import Plan, check_count, plan_graph
from tectum.video.convnet.words import CHANNEL, INSTRUCTION, SEGMENT


@dataclass(frozen=True)
class Program:
    """`roms` has the words of the program, the channels, the mapper and the weights."""

    plan: Plan
    roms: dict[str, list[int]]


def compile_network(network: Network, params: ConvnetParams) -> Program:
    plan = plan_graph(network.graph, params)
    pairs = list(zip(network.stages, plan.walks, strict=True))
    tables = [segment_words(stage.segments) for stage in network.stages[:-1]]
    different = list(dict.fromkeys(tables))
    check_count("different activation tables", len(different), params.tables)
    table_of_stage = [*map(different.index, tables), 0]
    instructions = [
        INSTRUCTION.pack(**_fields(plan, index), table=table_of_stage[one.stage])
        for index, one in enumerate(plan.passes)
    ]
    program = b"".join(word.to_bytes(4 * INSTRUCTION_WORDS, "little") for word in instructions)
    weights = np.concatenate([_weight_words(*pair) for pair in pairs])
    roms = {
        "program": np.frombuffer(program, "<u4").tolist(),
        "channels": [word for pair in pairs for word in _channel_words(*pair)],
        "mapper": [word for table in different for word in table],
        "weights": np.pad(weights, (0, -len(weights) % BURST_WORDS)).tolist(),
    }
    return Program(plan, roms)


def _fields(plan: Plan, index: int) -> dict[str, int]:
    one = plan.passes[index]
    walk, groups = one.walk, one.groups
    source, target = (plan.memory.map_offsets[stage % 2] for stage in (one.stage - 1, one.stage))
    needed, allowed = plan.weight_bursts(index)
    return {
        "final": int(index == len(plan.passes) - 1),
        "from_chips": int(one.stage == 0),
        "source_burst": source // BURST_BYTES if one.stage else 0,
        **walk.pixel_fields(),
        "more_tiles": one.tiles - 1,
        **walk.window_fields(),
        "more_groups": len(groups) - 1,
        "pause_cycles": walk.pause_cycles(one.tiles),
        "weight_step": plan.first_steps[index] % 2 ** INSTRUCTION.widths["weight_step"],
        "weight_bursts_needed": needed,
        "weight_bursts_allowed": allowed,
        "first_group": sum(earlier.groups for earlier in plan.walks[: one.stage]) + groups.start,
        "totals": int(walk.totals),
        "to_results": int(walk.totals),
        "target_word": (0 if walk.totals else target // WORD_BYTES) + groups.start,
        "skip_words": walk.groups - len(groups),
        "round_words": one.tiles * len(groups),
    }


def _in_slots(values: np.ndarray, walk: Walk) -> np.ndarray:
    """Per-channel `values` at their places in the stage's groups, with zeros between."""
    spacing = GROUP_CHANNELS // TOTALS_PER_GROUP if walk.totals else 1
    slots = np.zeros((walk.groups * GROUP_CHANNELS, *values.shape[1:]), values.dtype)
    slots[: len(values) * spacing : spacing] = values
    return slots


def _weight_words(stage: IntegerStage, walk: Walk) -> np.ndarray:
    """By group, kernel row, step and lane: a word with a byte for each of the group's channels."""
    weights = _in_slots(stage.weights, walk)
    unused = walk.geometry.input_shape[2] - weights.shape[3]
    weights = np.pad(weights, ((0, 0), (0, 0), (0, 0), (0, unused)))
    rows = weights.reshape(len(weights), walk.geometry.kernel[0], -1)
    rows = np.pad(rows, ((0, 0), (0, 0), (0, walk.row_steps * LANES - rows.shape[2])))
    groups = rows.reshape(walk.groups, GROUP_CHANNELS, -1).transpose(0, 2, 1)
    return np.ascontiguousarray(groups).view("<u8").ravel()


def _channel_words(stage: IntegerStage, walk: Walk) -> list[int]:
    columns = np.column_stack([stage.bias, stage.multiplier, stage.shift - 1])
    return [
        CHANNEL.pack(bias=bias, multiplier=multiplier, shift_less_one=shift)
        for bias, multiplier, shift in _in_slots(columns, walk).tolist()
    ]


def segment_words(segments: np.ndarray) -> tuple[int, ...]:
    half = 2 ** (MAPPER_SHIFT - 1)
    return tuple(SEGMENT.pack(base=base + half, slope=slope) for base, slope in segments.tolist())
