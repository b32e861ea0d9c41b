"""The loop that runs a whole network in one call, on as many threads as join in.

Maps lie in one arena as unsigned values, OFFSET above the accelerator's bytes.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from tectum.video.convnet.arithmetic import MAX_LEVEL
from tectum.video.convnet.cpu.intrinsics import (
    BLOCK,
    channel_block,
    copy_values,
    count_up,
    dot_block,
    let_others_run,
    read_count,
    scale_block,
    store_straight,
)

OFFSET = 128

# What a job does.
LOAD, FRAME, PLACE, DENSE, CHANNELWISE, GATED, EXPORT = range(7)
# How a stage's sums become its outputs.
STRAIGHT, TABLE, TOTALS = range(3)

_FIELDS = (
    # It is one `part` of its step, and starts when `after` jobs have ended.
    "kind part parts after "
    # Where it reads and writes: in the arena, or in the results. A `_chip` is a chip's stride.
    "source source_chip source_pitch target target_chip target_pitch target_row "
    # For copies: the map's size, and its padding.
    "height width channels top left bottom right pad "
    # For stages: counts, and places in the pools. It has `blocks` of channels from `first_block`.
    "pixels origins targets windows window_shifts tap_count taps first_block blocks block_shifts "
    "weights bias factors table average finish zero lowest"
)
JOB = np.dtype([(name, np.int64) for name in _FIELDS.split()])

# The counts of jobs taken and ended lie in cache lines of their own.
_TAKEN, _ENDED, PROGRESS_WORDS = 0, 16, 32
_SPINS = 2000


class Pools(NamedTuple):
    """The constants of all stages, end to end."""

    places: np.ndarray  # int64
    words: np.ndarray  # int32: biases, and channelwise weights
    weights: np.ndarray  # As `dot_block` takes them.
    factors: np.ndarray  # float64: multiplier / 2**shift
    tables: np.ndarray  # uint8: an output for each level


@njit(cache=True, nogil=True)
def run_jobs(
    jobs: np.ndarray,
    pools: Pools,
    arena: np.ndarray,
    progress: np.ndarray,
    chips: np.ndarray,
    results: np.ndarray,
    count: int,
) -> None:
    """Take jobs until none is left. Threads that share `arena` and `progress` share the work.

    `chips` and `results` are flat. A thread that comes late, or never, holds nobody up.
    """
    while True:
        number = count_up(progress, _TAKEN)
        if number >= len(jobs):
            break
        job = jobs[number]
        _wait(progress, job.after)
        if job.kind == LOAD:
            first, last = _share(job, len(chips))
            _widen(arena[job.target + first : job.target + last], chips[first:last])
        elif job.kind == FRAME:
            _frame(job, arena, count)
        elif job.kind == PLACE:
            _place(job, arena, count)
        elif job.kind == EXPORT:
            _export(job, arena, results, count)
        else:
            _stage(job, pools, arena, results, count)
        count_up(progress, _ENDED)
    _wait(progress, len(jobs))


@njit(cache=True, nogil=True)
def _wait(progress: np.ndarray, ended: int) -> None:
    spins = 0
    while read_count(progress, _ENDED) < ended:
        spins += 1
        if spins > _SPINS:
            let_others_run()


@njit(cache=True, nogil=True)
def _share(job: Any, total: int) -> tuple[int, int]:
    return total * job.part // job.parts, total * (job.part + 1) // job.parts


@njit(cache=True, nogil=True)
def _widen(values: np.ndarray, chips: np.ndarray) -> None:
    for index in range(len(chips)):
        values[index] = chips[index] + OFFSET


@njit(cache=True, nogil=True)
def _frame(job: Any, arena: np.ndarray, count: int) -> None:
    """Fill the padding round a map."""
    rows, pad = job.top + job.height + job.bottom, job.pad
    first, last = _share(job, count * rows)
    for line in range(first, last):
        values = arena[job.target + line * job.target_row :][: job.target_row]
        if job.top <= line % rows < job.top + job.height:
            values[: job.left * job.target_pitch] = pad
            values[(job.left + job.width) * job.target_pitch :] = pad
        else:
            values[:] = pad


@njit(cache=True, nogil=True)
def _place(job: Any, arena: np.ndarray, count: int) -> None:
    """Copy some channels of a map into a wider or a padded one."""
    is_whole = job.channels == job.source_pitch == job.target_pitch
    runs, length = (1, job.width * job.channels) if is_whole else (job.width, job.channels)
    first, last = _share(job, count * job.height)
    for line in range(first, last):
        chip, row = divmod(line, job.height)
        source = job.source + line * job.width * job.source_pitch
        target = job.target + chip * job.target_chip + row * job.target_row
        for run in range(runs):
            copy_values(
                arena,
                target + run * job.target_pitch,
                arena,
                source + run * job.source_pitch,
                length,
            )


@njit(cache=True, nogil=True)
def _export(job: Any, arena: np.ndarray, results: np.ndarray, count: int) -> None:
    first, last = _share(job, count * job.pixels)
    for number in range(first, last):
        chip, pixel = divmod(number, job.pixels)
        values = arena[job.source + number * job.source_pitch :]
        out = results[job.target + chip * job.target_chip + pixel * job.channels :]
        for channel in range(job.channels):
            out[channel] = np.int32(values[channel]) - OFFSET


@njit(cache=True, nogil=True)
def _stage(job: Any, pools: Pools, arena: np.ndarray, results: np.ndarray, count: int) -> None:
    places, words, weights, factors, tables = pools
    origins, targets = np.empty(BLOCK, np.int64), np.empty(BLOCK, np.int64)
    kept, sums = np.empty(BLOCK * BLOCK, np.int32), np.empty(BLOCK * BLOCK, np.int32)
    bias, gate = np.empty(BLOCK, np.int32), np.empty(BLOCK, np.int32)
    kind, finish, taps, tap_count = job.kind, job.finish, job.taps, job.tap_count
    first, last = _share(job, (count * job.pixels + BLOCK - 1) // BLOCK)
    chip, pixel = divmod(first * BLOCK, job.pixels)
    for _ in range(first, last):
        # Pixels run on from chip to chip. The last block is filled with copies of the last one.
        for lane in range(BLOCK):
            origins[lane] = job.source + chip * job.source_chip + places[job.origins + pixel]
            targets[lane] = job.target + chip * job.target_chip + places[job.targets + pixel]
            if pixel + 1 < job.pixels:
                pixel += 1
            elif chip + 1 < count:
                chip, pixel = chip + 1, 0
        for block in range(job.first_block, job.first_block + job.blocks):
            channel, start = BLOCK * block, places[job.block_shifts + block]
            weight = job.weights + channel * tap_count
            copy_values(bias, 0, words, job.bias + channel, BLOCK)
            if kind == GATED:
                for lane in range(BLOCK):
                    gate[lane] = np.int32(arena[places[weight + lane]]) - OFFSET
                    bias[lane] -= OFFSET * gate[lane]
                channel_block(arena, start, origins, places, taps, 1, gate, 0, kept)
            elif kind == DENSE:
                dot_block(arena, start, origins, places, taps, tap_count, weights, weight, kept)
            else:
                channel_block(arena, start, origins, places, taps, tap_count, words, weight, kept)
            for window in range(1, job.windows):
                shift = start + places[job.window_shifts + window]
                if kind == DENSE:
                    dot_block(arena, shift, origins, places, taps, tap_count, weights, weight, sums)
                else:
                    channel_block(
                        arena, shift, origins, places, taps, tap_count, words, weight, sums
                    )
                _pool(kept, sums, job.average)

            factor = job.factors + channel
            if finish == STRAIGHT:
                store_straight(
                    kept, bias, factors, factor, job.zero, job.lowest, arena, channel, targets
                )
            elif finish == TABLE:
                scale_block(kept, bias, factors, factor)
                middle = job.table + MAX_LEVEL + 1
                for row in range(BLOCK):
                    target = targets[row] + channel
                    for lane in range(BLOCK):
                        # An unsigned index spares the test for a negative one.
                        level = np.uint64(middle + kept[BLOCK * row + lane])
                        arena[np.uint64(target + lane)] = tables[level]
            else:
                for row in range(BLOCK):
                    for lane in range(min(BLOCK, job.channels - channel)):
                        results[targets[row] + channel + lane] = (
                            kept[BLOCK * row + lane] + bias[lane]
                        )


@njit(cache=True, nogil=True, inline="always")
def _pool(kept: np.ndarray, sums: np.ndarray, average: int) -> None:
    for index in range(len(sums)):
        kept[index] = kept[index] + sums[index] if average else max(kept[index], sums[index])
