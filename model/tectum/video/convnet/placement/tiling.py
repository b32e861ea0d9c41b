"""Cuts each task into passes that fit the buffers: by channels, and into strips of columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.video.convnet.grid import BURST_BYTES, BURST_WORDS, GROUP_CHANNELS, LANES, WORD_BYTES
from tectum.video.convnet.params import ConvnetParams
from tectum.video.convnet.placement.buffers import Task
from tectum.video.convnet.placement.reach import Reach
from tectum.video.convnet.placement.walk import Pass
from tectum.video.convnet.words import INSTRUCTION

# Weights arrive in whole bursts, which may reach so many steps past a pass's own.
_BURST_STEPS = divide_up(BURST_WORDS, LANES)
_MOST_COLUMNS = 2 ** INSTRUCTION.widths["more_columns"]
# Roughly: the clocks between two passes, and the least that a read's and a write's burst take.
_PASS_CYCLES, _READ_CYCLES, _WRITE_CYCLES = 300, 6, 4
# More strips than so many times the fewest that fit never pay.
_STRIPS_TRIED = 4


@dataclass(frozen=True)
class Tiler:
    """Its passes are the quickest for a job of `usual_chips`, and right for up to `most_chips`."""

    params: ConvnetParams
    usual_chips: int
    most_chips: int

    def passes(self, task: Task) -> list[Pass]:
        choices = [choice for size in self._sizes(task) for choice in self._choices(task, size)]
        if not choices:
            raise self._refusal(task)
        _, reaches, strips = min(choices, key=lambda choice: choice[0])
        geometry = task.stage.geometry
        passes = []
        for reach, (rows, columns, counted) in product(reaches, geometry.regions()):
            for strip in _cut(columns, self._width(task, strips)):
                if not (one := self._best_tiles(Pass(reach, rows, strip, counted, 1))):
                    raise self._refusal(task)
                passes += [
                    replace(one, phase=(y, x)) for y, x in product(*map(range, geometry.repeat))
                ]
        return passes

    def _sizes(self, task: Task) -> list[int]:
        """The groups that a pass might have: all the even shares, thinned out."""
        params, sizes = self.params, [0]
        most = min(params.channels // GROUP_CHANNELS, params.output_words // (2 * task.group_words))
        even = {divide_up(task.groups, count) for count in range(1, task.groups + 1)}
        for size in sorted({size for size in even if size <= most}):
            if size >= 1.2 * sizes[-1] or size == task.groups:
                sizes.append(size)
        return sizes[1:]

    def _width(self, task: Task, strips: int) -> int:
        """A strip's columns fill whole rounds, if they can."""
        columns, tiles = divide_up(task.stage.geometry.pooled_size[1], strips), self.params.tiles
        return divide_up(columns, tiles) * tiles if columns > tiles else columns

    def _choices(self, task: Task, size: int) -> Iterator[tuple[float, list[Reach], int]]:
        """Ways to run `task` in passes of `size` groups: their clocks, channels and strips."""
        reaches = [Reach(task, groups) for groups in _cut(range(task.groups), size)]
        if max(x.weight_steps for x in reaches) > self.params.weight_steps - _BURST_STEPS:
            return
        widest, geometry = max(reaches, key=lambda x: x.pixel_bytes), task.stage.geometry
        (rows, columns), tried, strips = geometry.pooled_size, 0, 1
        while (
            tried < _STRIPS_TRIED and strips < 2 * columns and not (task.is_packed and strips > 1)
        ):
            cuts = _cut(range(columns), self._width(task, strips))
            fitted = [
                self._best_tiles(Pass(widest, range(rows), cut, geometry.summed, 1))
                for cut in dict.fromkeys([*cuts[:2], *cuts[-2:]])
            ]
            if None not in fitted and (one := fitted[0]):
                tried += 1
                yield (
                    self._rough_cycles(
                        one, task.groups / len(widest.groups), columns / len(cuts[0])
                    ),
                    reaches,
                    strips,
                )
                if one.footprint(self.usual_chips) + one.line_step < self.params.line_bytes // 2:
                    return
            strips = max(strips + 1, strips * 3 // 2)

    def _best_tiles(self, one: Pass) -> Pass | None:
        """With as many tiles as fit and pay. None if not even one pixel fits."""
        params = self.params
        room = params.line_bytes - BURST_BYTES
        if one.span_bytes > room or len(one.columns) > _MOST_COLUMNS:
            return None
        most = min(
            params.tiles,
            params.output_words // (2 * one.pixel_words),
            self.usual_chips * one.pixels,
        )
        tried = (replace(one, tiles=tiles) for tiles in range(most, 0, -1))
        return next(each for each in tried if each.footprint(self.most_chips) <= room)

    def _rough_cycles(self, one: Pass, slices: float, strips: float) -> float:
        """Of a whole task, from one of its passes."""
        params, chips, task = self.params, self.usual_chips, one.task
        working = divide_up(chips * one.pixels, one.tiles) * max(
            one.round_cycles + 1, one.tiles + 5
        )
        # A row of outputs waits for whatever of its input had no room to arrive ahead of it.
        kept = one.span_bytes if len(one.columns) % one.tiles == 0 else one.footprint(chips)
        step = one.line_step or one.chip_words * WORD_BYTES
        if (crowded := kept + step + BURST_BYTES - params.line_bytes) > 0:
            working += (chips * len(one.rows) - 1) * (
                crowded // WORD_BYTES + params.memory_latency_cycles
            )
        words, first = chips * one.chip_words, one.span_bytes / WORD_BYTES
        if len(one.reach.words) * WORD_BYTES < task.sources[0].pitch or len(task.sources) > 1:
            words *= max(_READ_CYCLES / len(one.reach.words), 1)  # type: ignore[assignment]
        is_kept = (
            strips == 1
            and not one.reach.group_step
            and chips * one.chip_words * WORD_BYTES <= params.line_bytes
        )
        reading, first = (words / slices, first / slices) if is_kept else (words, first)
        is_whole = one.pixel_words * WORD_BYTES == task.target.pitch
        writing = chips * one.pixels * max(2 * one.pixel_words, 0 if is_whole else _WRITE_CYCLES)
        weights = one.reach.weight_steps * LANES
        # Weights that have no room beside those of the pass before are waited for.
        late = max(2 * weights - params.weight_steps * LANES, 0) * (slices - 1)
        each = max(working + first, reading + weights / strips, writing) + _PASS_CYCLES
        return each * slices * strips + late

    def _refusal(self, task: Task) -> TectumError:
        params, reaches = self.params, [Reach(task, range(n, n + 1)) for n in range(task.groups)]
        steps, room = max(x.window_steps for x in reaches), params.weight_steps - _BURST_STEPS
        if steps > room:
            what = (
                f"each output has {steps * LANES} weights, padding included, "
                f"and the weight buffer holds {room * LANES}"
            )
        else:
            what = (
                "the input under one output takes more than the "
                f"{params.line_bytes - BURST_BYTES} bytes that the line buffer holds"
            )
        return TectumError(f"{what}. Pool or narrow the layer before it.")


def _cut(whole: range, size: int) -> list[range]:
    return [whole[start : start + size] for start in range(0, len(whole), size)]
