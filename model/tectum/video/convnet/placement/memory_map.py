"""Where the program, the weights, the feature maps, the chips and the results lie in the memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

from tectum.errors import TectumError
from tectum.hardware.registers import zynq_memory
from tectum.integers import divide_up
from tectum.video.convnet.grid import BURST_BYTES, BURST_WORDS, WORD_BYTES
from tectum.video.convnet.params import ConvnetParams
from tectum.video.convnet.placement.allocation import Need, allocate
from tectum.video.convnet.placement.buffers import Buffer, Buffers, Place
from tectum.video.convnet.placement.pattern import Pattern
from tectum.video.convnet.placement.walk import Pass
from tectum.video.convnet.words import Area


@dataclass(frozen=True)
class MemoryMap:
    """The work area is the program, the weights, and each chip's maps. Then come chips and results.

    Offsets are in bytes, but those of `buffers`, which are in words from the start of their area.
    """

    max_chips: int
    weights_offset: int
    maps_offset: int
    input_offset: int
    output_offset: int
    total_bytes: int
    chip_words: Mapping[Area, int]
    buffers: Mapping[Buffer, int]

    @property
    def chip_bytes(self) -> int:
        return self.chip_words[Area.INPUT] * WORD_BYTES

    @property
    def result_bytes(self) -> int:
        return self.chip_words[Area.OUTPUT] * WORD_BYTES

    def reading(self, one: Pass) -> Pattern:
        source, *others = one.task.sources
        if one.task.is_packed:
            return Pattern(Area.INPUT, 0, one.chip_words, (), one.chip_words)
        words, width = one.reach.words, one.task.stage.geometry.input_shape[1]
        apart = [(2, self._start(other) - self._start(source)) for other in others]
        return self._pattern(source, words, apart, width, *(axis.reads for axis in one.axes))

    def writing(self, one: Pass) -> Pattern:
        task, geometry = one.task, one.task.stage.geometry
        first = int(task.target.slots[0]) // WORD_BYTES + one.reach.groups.start * task.group_words
        rows, columns = (
            range(outputs.start * times + phase, outputs.stop * times, times)
            for outputs, times, phase in zip(
                (one.rows, one.columns), geometry.repeat, one.phase, strict=True
            )
        )
        words = range(first, first + one.pixel_words)
        return self._pattern(task.target, words, [], geometry.output_shape[1], rows, columns)

    def _start(self, place: Place) -> int:
        return self.buffers[place.buffer] + int(place.slots[0]) // WORD_BYTES

    def _pattern(
        self,
        place: Place,
        words: range,
        inner: list[tuple[int, int]],
        width: int,
        rows: range,
        columns: range,
    ) -> Pattern:
        pitch, area = place.pitch // WORD_BYTES, place.buffer.area
        first = (
            self.buffers[place.buffer] + (rows.start * width + columns.start) * pitch + words.start
        )
        loops = [
            *inner,
            (len(columns), columns.step * pitch),
            (len(rows), rows.step * width * pitch),
        ]
        return Pattern.simplest(area, first, len(words), loops, self.chip_words[area])


def map_memory(
    buffers: Buffers,
    gates: Mapping[Buffer, int],
    program_bytes: int,
    weight_bytes: int,
    params: ConvnetParams,
    most_chips: int,
    result_slots: int,
) -> MemoryMap:
    """Make room for as many chips a job as fit. `gates` lie so many words into the weights."""
    lives: dict[Buffer, Need] = {}
    for step, task in enumerate(buffers.tasks):
        for buffer in (place.buffer for place in (*task.sources, task.target)):
            if buffer.area == Area.WORK and buffer not in gates:
                size = divide_up(buffer.words, BURST_WORDS) * BURST_WORDS
                lives[buffer] = lives.get(buffer, Need(size, step, step))._replace(last=step)
    in_maps, maps_words = allocate(lives)
    *starts, result_words = accumulate((x.words for x in buffers.results.values()), initial=0)
    chip_words = {Area.WORK: maps_words, Area.INPUT: buffers.input.words, Area.OUTPUT: result_words}
    maps_offset = program_bytes + weight_bytes

    def ends(chips: int) -> list[int]:
        *sizes, results = (
            divide_up(chips * words, BURST_WORDS) * BURST_BYTES for words in chip_words.values()
        )
        return list(accumulate([*sizes, result_slots * results], initial=maps_offset))

    least = ends(1)[-1]
    check_memory(maps_offset, least - maps_offset, params)
    # More chips are no reason to take more memory from a Zynq's Linux.
    room = min(params.memory_bytes, zynq_memory(least)[1])
    chips = next(count for count in range(most_chips, 0, -1) if ends(count)[-1] <= room)
    offsets = {buffer: maps_offset // WORD_BYTES + words for buffer, words in in_maps.items()}
    offsets |= {buffer: program_bytes // WORD_BYTES + words for buffer, words in gates.items()}
    offsets |= {buffers.input: 0, **dict(zip(buffers.results.values(), starts, strict=True))}
    _, chips_offset, results_offset, end = ends(chips)
    return MemoryMap(
        chips, program_bytes, maps_offset, chips_offset, results_offset, end, chip_words, offsets
    )


def check_memory(weight_bytes: int, map_bytes: int, params: ConvnetParams) -> None:
    if weight_bytes + map_bytes > params.memory_bytes:
        raise TectumError(
            f"The network needs at least {weight_bytes} bytes for its weights and {map_bytes} for "
            f"one input and its feature maps, and the accelerator's memory has "
            f"{params.memory_bytes}. Use a smaller network, or a board with more memory."
        )
