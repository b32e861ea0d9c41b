"""From an integer network to the accelerator's program and its weights.

`importing` makes the stages, and `quantiser` their integers. `plan` places their maps and cuts
them into passes, and this module encodes the result. `schedule` predicts its clocks.
"""

from dataclasses import dataclass

import numpy as np

from tectum.video.convnet.arithmetic import MAPPER_SHIFT
from tectum.video.convnet.exact import IntegerStage
from tectum.video.convnet.grid import BURST_BYTES, BURST_WORDS, INSTRUCTION_WORDS, LANES, WORD_BYTES
from tectum.video.convnet.network import Network
from tectum.video.convnet.params import ConvnetParams
from tectum.video.convnet.plan import Order, Plan, plan_graph
from tectum.video.convnet.words import CHANNEL, INSTRUCTION, SEGMENT


@dataclass(frozen=True)
class Program:
    """`roms` has the uint64 words of the `program` and of the `weights`."""

    plan: Plan
    roms: dict[str, np.ndarray]


def compile_network(network: Network, params: ConvnetParams, result_slots: int = 0) -> Program:
    plan = plan_graph(network.graph, params, result_slots)
    integers = {
        task: IntegerStage.copying(task.stage.weights)
        if task.index is None
        else network.stages[task.index]
        for task in plan.buffers.tasks
    }
    program = [words for order in plan.orders for words in _record(order, integers[order.one.task])]
    weights = np.zeros((plan.memory.maps_offset - plan.memory.weights_offset) // WORD_BYTES, "<u8")
    for reach, first in plan.first_steps.items():
        words = reach.weight_words(integers[reach.task].weights)
        weights[first * LANES :][: len(words)] = words
    return Program(plan, {"program": np.concatenate(program), "weights": weights})


def _record(order: Order, integer: IntegerStage) -> list[np.ndarray]:
    """A pass's instruction, and then its table and its channels if they are new."""
    instruction = INSTRUCTION.pack(**order.fields, pad=integer.pad)
    padding = 8 * WORD_BYTES * (BURST_WORDS - INSTRUCTION_WORDS)
    record = [np.frombuffer((instruction << padding).to_bytes(BURST_BYTES, "little"), "<u8")]
    if order.fields["setting_bursts"]:
        one = order.one
        multiplier, shift = integer.scaling(one.task.stage.geometry.summed, one.counted)
        columns = {"bias": integer.bias, "multiplier": multiplier, "shift_less_one": shift - 1}
        channels = CHANNEL.pack(
            **{name: x[one.reach.channels].astype(np.int64) for name, x in columns.items()}
        )
        settings = np.concatenate([segment_words(integer.segments), channels]).astype("<u8")
        record.append(np.pad(settings, (0, -len(settings) % BURST_WORDS)))
    return record


def segment_words(segments: np.ndarray) -> np.ndarray:
    base, slope = segments.astype(np.int64).T
    return SEGMENT.pack(base=base + 2 ** (MAPPER_SHIFT - 1), slope=slope)
