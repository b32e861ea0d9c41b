"""The compiler's passes that need only the network's shapes, and so can run before training."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from tectum.boards import BOARDS, DEFAULT_BOARD
from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.video.convnet.graph import Graph
from tectum.video.convnet.grid import BURST_BYTES, BURST_WORDS, GROUP_CHANNELS, LANES, TABLE_BURSTS
from tectum.video.convnet.params import ConvnetParams, preset
from tectum.video.convnet.placement.buffers import Buffers
from tectum.video.convnet.placement.memory_map import MemoryMap, check_memory, map_memory
from tectum.video.convnet.placement.pattern import Pattern
from tectum.video.convnet.placement.reach import Reach
from tectum.video.convnet.placement.tiling import Tiler
from tectum.video.convnet.placement.walk import Pass
from tectum.video.convnet.words import INSTRUCTION

_MOST_CHIPS = 256
# Passes are tuned for a batch of small inputs, such as a frame's candidates, or else for one input.
_SMALL_INPUT_BYTES, _USUAL_CHIPS = 2**15, 32


class Order(NamedTuple):
    """A pass in its place: all that its instruction says, but for the padding's byte."""

    one: Pass
    read: Pattern
    write: Pattern
    fields: dict[str, int]


@dataclass(frozen=True)
class Plan:
    """`first_steps` says where the weights of each set of groups start in their stream."""

    params: ConvnetParams
    buffers: Buffers
    orders: list[Order]
    first_steps: dict[Reach, int]
    memory: MemoryMap


def plan_graph(graph: Graph, params: ConvnetParams, result_slots: int = 0) -> Plan:
    """Lay `graph` out on the accelerator, or refuse it, naming the layer or the memory.

    With `result_slots`, each job is one input, and there is room for the results of so many jobs.
    """
    # A network far too large is refused at once, and not cut into a million passes first.
    weights = sum(stage.weights.size for stage in graph.stages)
    check_memory(weights, max(map(math.prod, graph.shapes)), params)
    buffers = Buffers(graph, params)
    # A gate is one chip's, and takes the place of weights that all the chips of a job would share.
    most = 1 if result_slots or any(stage.gate for stage in graph.stages) else _MOST_CHIPS
    usual = min(_USUAL_CHIPS if math.prod(graph.input_shape) <= _SMALL_INPUT_BYTES else 1, most)
    tiler, passes = Tiler(params, usual, most), []
    for task in buffers.tasks:
        with _blame(task.stage.name):
            passes += tiler.passes(task)

    first_steps, gates, steps = {}, {}, 0
    for reach in dict.fromkeys(one.reach for one in passes):
        if reach.task.gate and not reach.groups.start:
            # It starts a burst, so that no earlier pass fetches any of it before it is written.
            steps += -steps % BURST_WORDS
            gates[reach.task.gate] = steps * LANES
        first_steps[reach], steps = steps, steps + reach.weight_steps
    settings = [_setting_bursts(*pair) for pair in pairwise([None, *passes])]
    weight_bursts = divide_up(steps * LANES, BURST_WORDS)
    sizes = (len(passes) + sum(settings)) * BURST_BYTES, weight_bursts * BURST_BYTES
    memory = map_memory(buffers, gates, *sizes, params, most, result_slots or 1)

    # No weights are fetched ahead past a gate that has yet to be written.
    stops = [gates.get(one.task.target.buffer, weight_bursts * BURST_WORDS) for one in passes]
    orders: list[Order] = []
    for one, bursts, stop in zip(
        passes, settings, [*accumulate(stops[::-1], min)][::-1], strict=True
    ):
        read, write, first = memory.reading(one), memory.writing(one), first_steps[one.reach]
        with _blame(one.task.stage.name):
            fields = one.fields() | {
                "final": int(one is passes[-1]),
                "setting_bursts": bursts,
                "read": read.packed(),
                "write": write.packed(),
                "same_maps": int(
                    bool(orders) and (orders[-1].one.task, orders[-1].read) == (one.task, read)
                ),
                "weights_burst": memory.weights_offset // BURST_BYTES,
                "weight_step": first % params.weight_steps,
                "weight_bursts_needed": divide_up(
                    (first + one.reach.weight_steps) * LANES, BURST_WORDS
                ),
                "weight_bursts_allowed": min((first + params.weight_steps) * LANES, stop)
                // BURST_WORDS,
            }
            INSTRUCTION.pack(**fields)
        orders.append(Order(one, read, write, fields))
    return Plan(params, buffers, orders, first_steps, memory)


def plans_by_board(graph: Graph) -> dict[str, Plan | str]:
    """Each board's plan, or the reason why it has none. A graph that fits no board is refused."""
    plans: dict[ConvnetParams, Plan | str] = {}
    for params in dict.fromkeys(map(preset, BOARDS.values())):
        try:
            plans[params] = plan_graph(graph, params)
        except TectumError as error:
            plans[params] = str(error)
    by_board = {name: plans[preset(board)] for name, board in BOARDS.items()}
    if all(isinstance(plan, str) for plan in plans.values()):
        raise TectumError(
            f"The network fits no board. For {DEFAULT_BOARD}: {by_board[DEFAULT_BOARD]}"
        )
    return by_board


def _setting_bursts(before: Pass | None, one: Pass | None) -> int:
    if not one or (before and (before.reach, before.counted) == (one.reach, one.counted)):
        return 0
    return TABLE_BURSTS + divide_up(len(one.reach.groups) * GROUP_CHANNELS, BURST_WORDS)


@contextmanager
def _blame(layer: str) -> Iterator[None]:
    try:
        yield
    except TectumError as error:
        raise TectumError(f"Layer {layer!r} does not fit the accelerator: {error}") from error
