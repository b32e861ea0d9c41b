"""The compiler's passes that need only the network's shapes, and so can run before training."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.video.convnet.graph import Graph
from tectum.video.convnet.params import (
    BURST_BYTES,
    BURST_WORDS,
    GROUP_CHANNELS,
    LANES,
    ConvnetParams,
)
from tectum.video.convnet.placement.memory_map import MemoryMap, map_memory
from tectum.video.convnet.placement.tiling import Pass, check_buffers, tile
from tectum.video.convnet.placement.walk import Walk, lay_out
from tectum.video.convnet.words import INSTRUCTION


@dataclass(frozen=True)
class Plan:
    params: ConvnetParams
    walks: list[Walk]
    passes: list[Pass]
    memory: MemoryMap

    @cached_property
    def first_steps(self) -> list[int]:
        """Where each pass's weights start, and where the last one's end."""
        return list(accumulate((one.weight_steps for one in self.passes), initial=0))

    def weight_bursts(self, index: int) -> tuple[int, int]:
        """How many bursts of weights a pass needs, and how many leave its own weights intact."""
        needed = divide_up(self.first_steps[index + 1] * LANES, BURST_WORDS)
        room = (self.first_steps[index] + self.params.weight_steps) * LANES // BURST_WORDS
        return needed, min(room, self.memory.weight_bytes // BURST_BYTES)


def plan_graph(graph: Graph, params: ConvnetParams) -> Plan:
    """Lay `graph` out on the accelerator, or refuse it, naming the layer or the memory."""
    walks = lay_out(graph)
    for stage, walk in zip(graph.stages, walks, strict=True):
        with _blame(stage.name):
            check_buffers(walk, params)
            INSTRUCTION.pack(**walk.pixel_fields(), **walk.window_fields())
    check_count("channels", sum(walk.groups for walk in walks) * GROUP_CHANNELS, params.channels)
    memory = map_memory(walks, params)
    passes = [
        one
        for stage, walk in enumerate(walks)
        for one in tile(stage, walk, params, memory.max_chips)
    ]
    check_count("instructions", len(passes), params.instructions)
    return Plan(params, walks, passes, memory)


def check_count(what: str, needed: int, held: int) -> None:
    if needed > held:
        raise TectumError(
            f"The network needs {needed} {what}, and the accelerator holds {held}. "
            "Use a smaller network, or a larger board."
        )


@contextmanager
def _blame(layer: str) -> Iterator[None]:
    try:
        yield
    except TectumError as error:
        raise TectumError(f"Layer {layer!r} does not fit the accelerator: {error}") from error
