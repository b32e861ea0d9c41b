"""Where weights, feature maps, chips and results lie in the AXI memory."""

from collections.abc import Sequence
from dataclasses import dataclass

from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.video.convnet.params import BURST_BYTES, LANES, WORD_BYTES, ConvnetParams
from tectum.video.convnet.placement.walk import Walk

_MAX_CHIPS = 256


@dataclass(frozen=True)
class MemoryMap:
    """Offsets in bytes. The work area is the weights, then two areas that stages take turns on."""

    max_chips: int
    chip_bytes: int
    result_bytes: int
    map_offsets: tuple[int, int]
    input_offset: int
    output_offset: int
    total_bytes: int

    @property
    def weight_bytes(self) -> int:
        return self.map_offsets[0]

    @property
    def work_bytes(self) -> int:
        return self.input_offset


def map_memory(walks: Sequence[Walk], params: ConvnetParams) -> MemoryMap:
    """Make room for as many chips a job as the memory holds."""
    weights = sum(walk.groups * walk.window_steps for walk in walks) * LANES * WORD_BYTES
    *maps, result = (walk.pixels * walk.groups * WORD_BYTES for walk in walks)
    chip = walks[0].chip_words * WORD_BYTES
    areas = [max(maps[0::2], default=0), max(maps[1::2], default=0), chip, result]
    for chips in range(_MAX_CHIPS, 0, -1):
        ends = [_whole_bursts(weights)]
        for size in areas:
            ends.append(ends[-1] + _whole_bursts(chips * size))
        if ends[-1] <= params.memory_bytes:
            return MemoryMap(chips, chip, result, (ends[0], ends[1]), *ends[2:])
    raise TectumError(
        f"The network needs {weights} bytes for its weights and {sum(areas)} for one chip and its "
        f"feature maps, and the accelerator's memory has {params.memory_bytes}. "
        "Use a smaller network, or a board with more memory."
    )


def _whole_bursts(size: int) -> int:
    return divide_up(size, BURST_BYTES) * BURST_BYTES
