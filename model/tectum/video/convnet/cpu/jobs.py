"""Turns a network into the jobs and the constants that `run_jobs` takes."""

import math
from collections.abc import Sequence
from itertools import accumulate, product
from typing import Any

import numpy as np

from tectum.integers import divide_up
from tectum.video.convnet.arithmetic import mapper_outputs, straight_segments
from tectum.video.convnet.cpu import intrinsics, kernels
from tectum.video.convnet.cpu.intrinsics import BLOCK
from tectum.video.convnet.cpu.kernels import OFFSET
from tectum.video.convnet.exact import IntegerStage
from tectum.video.convnet.geometry import Pair
from tectum.video.convnet.graph import Graph, Stage, gather, width_of
from tectum.video.convnet.placement.allocation import Need, allocate

# A job is worth handing to another thread from about so many multiply-adds on.
_JOB_MACS = 400_000
_MOST_PARTS = 8
# Roughly what an output, and a value that is copied, cost in multiply-adds.
_OUTPUT_MACS, _COPY_MACS = 30, 4
# So many weights stay in a core's cache, while all pixels pass them.
_CACHED_WEIGHTS = 2**17
# A last tap may read past its map, against weights of 0.
_SLACK = 2**12


class Jobs:
    """For up to `chips` chips a call. A row of results has the maps `results` end to end."""

    def __init__(
        self, graph: Graph, integers: Sequence[IntegerStage], results: Sequence[int], chips: int
    ) -> None:
        self.chips, self._graph = chips, graph
        self.value_type = np.dtype(f"u{intrinsics.VALUE_BYTES}")
        kinds = np.int64, np.int32, f"i{intrinsics.TAP_BYTES}", np.float64, np.uint8
        self._pools = dict(
            zip(kernels.Pools._fields, ([np.empty(0, kind)] for kind in kinds), strict=True)
        )
        self._steps: list[list[dict[str, Any]]] = []
        # Whole blocks are stored, so a pixel has room for them.
        self._pitches = [divide_up(shape[2], BLOCK) * BLOCK for shape in graph.shapes]
        self._pitches[0] = graph.input_shape[2]
        *starts, self.row_values = accumulate(
            (math.prod(graph.shapes[x]) for x in results), initial=0
        )
        self._in_row = dict(zip(results, starts, strict=True))
        self._offsets, size = allocate(self._needs())
        self.arena_values = size + _SLACK + max(self._pitches)

        loading = {"kind": kernels.LOAD, "target": self._offsets[0]}
        self._steps.append(self._copies(loading, math.prod(graph.input_shape)))
        for (made, stage), integer in zip(graph.numbered(), integers, strict=True):
            self._add_stage(made, stage, integer)
        self.pools = kernels.Pools(*map(np.concatenate, self._pools.values()))
        self.table = self._table()
        del self._pools

    def _needs(self) -> dict[int, Need]:
        """Of each map, and at minus a stage's number, of its padded or joined copy."""
        graph, needs = self._graph, {}
        for number, (height, width, _) in enumerate(graph.shapes):
            size = self.chips * height * width * self._pitches[number]
            needs[number] = Need(size, number, graph.last_readers.get(number, number))
        for made, stage in graph.numbered():
            if _is_copied(stage):
                size = self.chips * math.prod(stage.geometry.padded) * width_of(stage.joined)
                needs[-made] = Need(size, made, made)
        return needs

    def _table(self) -> np.ndarray:
        ended = accumulate(map(len, self._steps), initial=0)
        jobs = [
            job | {"after": n} for step, n in zip(self._steps, ended, strict=False) for job in step
        ]
        names = kernels.JOB.names or ()
        return np.array([tuple(job.get(name, 0) for name in names) for job in jobs], kernels.JOB)

    def _keep(self, pool: str, values: np.ndarray) -> int:
        """Add `values` to a pool, and return where they start."""
        parts = self._pools[pool]
        parts.append(np.ravel(values).astype(parts[0].dtype, copy=False))
        return sum(map(len, parts[:-1]))

    def _parts(self, macs: int) -> int:
        return min(max(self.chips * macs // _JOB_MACS, 1), _MOST_PARTS)

    def _copies(self, job: dict[str, Any], values: int) -> list[dict[str, Any]]:
        parts = self._parts(_COPY_MACS * values)
        return [job | {"part": part, "parts": parts} for part in range(parts)]

    def _add_stage(self, made: int, stage: Stage, integer: IntegerStage) -> None:
        geometry = stage.geometry
        source, pitch = self._source(made, stage, integer)
        job = {
            "source": source,
            "source_chip": math.prod(geometry.padded) * pitch,
            "windows": math.prod(geometry.pool),
            "window_shifts": self._keep(
                "places", _grid(stage, pitch, geometry.pool, geometry.stride)
            ),
            "average": geometry.average,
            "channels": geometry.channels,
            **self._products(stage, integer, pitch),
            **self._finish(made, integer),
        }
        origins = _grid(stage, pitch, geometry.pooled_size, geometry.step)
        origins = origins.repeat(geometry.repeat[0], 0).repeat(geometry.repeat[1], 1)
        targets = np.arange(origins.size).reshape(origins.shape) * job["target_pitch"]
        step = []
        for rows, columns, counted in geometry.regions():
            is_all = not geometry.is_uneven
            region = np.s_[:, :] if is_all else np.ix_(rows, columns)
            multiplier, shift = integer.scaling(geometry.summed, counted)
            own = {
                "pixels": origins[region].size,
                "origins": self._keep("places", origins[region]),
                "targets": self._keep("places", targets[region]),
                "factors": self._keep("factors", _in_blocks(np.ldexp(multiplier, -shift))),
            }
            step += self._shares(job | own, stage)
        self._steps.append(step)
        if made in self._in_row and job["finish"] != kernels.TOTALS:
            export = {"kind": kernels.EXPORT, "pixels": origins.size, "channels": geometry.channels}
            export |= {"source": job["target"], "source_pitch": job["target_pitch"]}
            export |= {"target": self._in_row[made], "target_chip": self.row_values}
            self._steps.append(self._copies(export, origins.size * geometry.channels))

    def _shares(self, job: dict[str, Any], stage: Stage) -> list[dict[str, Any]]:
        """Cut by channels where the weights are many, and then by pixels."""
        blocks, weights = divide_up(job["channels"], BLOCK), stage.weights.size
        macs = job["pixels"] * (job["windows"] * weights + _OUTPUT_MACS * job["channels"])
        size = divide_up(blocks, divide_up(weights, _CACHED_WEIGHTS))
        parts = divide_up(self._parts(macs), divide_up(blocks, size))
        return [
            job
            | {
                "first_block": first,
                "blocks": min(size, blocks - first),
                "part": part,
                "parts": parts,
            }
            for first, part in product(range(0, blocks, size), range(parts))
        ]

    def _source(self, made: int, stage: Stage, integer: IntegerStage) -> tuple[int, int]:
        """Where the stage's input starts and how wide a pixel is, after a copy if it needs one."""
        if not _is_copied(stage):
            (part,) = stage.joined
            return self._offsets[part.map] + part.start, self._pitches[part.map]
        geometry, pitch, start = stage.geometry, width_of(stage.joined), self._offsets[-made]
        height, width, _ = geometry.input_shape
        row = geometry.padded[1] * pitch
        shared = dict(zip(("top", "left", "bottom", "right"), geometry.padding, strict=True))
        shared |= {"height": height, "width": width, "pad": integer.pad + OFFSET}
        shared |= {
            "target_pitch": pitch,
            "target_row": row,
            "target_chip": geometry.padded[0] * row,
        }
        step = self._copies(shared | {"kind": kernels.FRAME, "target": start}, 0)
        target = start + shared["top"] * row + shared["left"] * pitch
        for part in stage.joined:
            channels = part.stop - part.start
            copy = {"kind": kernels.PLACE, "target": target, "channels": channels}
            copy |= {"source": self._offsets[part.map] + part.start}
            copy |= {"source_pitch": self._pitches[part.map]}
            step += self._copies(shared | copy, height * width * channels)
            target += channels
        self._steps.append(step)
        return start, pitch

    def _products(self, stage: Stage, integer: IntegerStage, pitch: int) -> dict[str, int]:
        """The taps, the weights and the bias, which takes the values' OFFSET out again."""
        geometry, weights = stage.geometry, _in_blocks(integer.weights)
        taps = _grid(stage, pitch, geometry.kernel, geometry.dilation)
        excess = OFFSET * geometry.summed * weights.sum(axis=(1, 2, 3))
        shifts = np.arange(0, len(weights), BLOCK)
        if stage.gate:
            places = {n: self._offsets[n] + np.arange(self._pitches[n]) for n in stage.reads}
            kind, excess = kernels.GATED, np.zeros_like(excess)
            kept = self._keep("places", _in_blocks(gather(stage.gate, places)))
        elif geometry.is_channelwise:
            kind, taps = kernels.CHANNELWISE, taps[..., None] + stage.fan_in[0]
            kept = self._keep("words", _by_block(weights.reshape(len(weights), -1)))
        else:
            shifts, taps, words = _dense_taps(stage, weights, taps, pitch)
            kind, kept = kernels.DENSE, self._keep("weights", _by_block(words))
        return {
            "kind": kind,
            "weights": kept,
            "tap_count": taps.size,
            "taps": self._keep("places", taps),
            "block_shifts": self._keep("places", shifts),
            "bias": self._keep("words", _in_blocks(integer.bias) - excess),
        }

    def _finish(self, made: int, integer: IntegerStage) -> dict[str, int]:
        height, width, channels = self._graph.shapes[made]
        if self._graph.gives_totals(made):
            job = {"finish": kernels.TOTALS, "target": self._in_row[made]}
            return job | {"target_chip": self.row_values, "target_pitch": channels}
        pitch, zero = self._pitches[made], integer.zero + OFFSET
        job = {
            "target": self._offsets[made],
            "target_chip": height * width * pitch,
            "target_pitch": pitch,
        }
        for is_rectified in False, True:
            if np.array_equal(integer.segments, straight_segments(integer.zero, is_rectified)):
                return job | {
                    "finish": kernels.STRAIGHT,
                    "zero": zero,
                    "lowest": zero * is_rectified,
                }
        table = mapper_outputs(integer.segments).astype(int) + OFFSET
        return job | {"finish": kernels.TABLE, "table": self._keep("tables", table)}


def _is_copied(stage: Stage) -> bool:
    return len(stage.joined) > 1 or any(stage.geometry.padding)


def _grid(stage: Stage, pitch: int, counts: Pair, steps: Pair) -> np.ndarray:
    """The places in the padded input of `counts` rows and columns, `steps` pixels apart."""
    rows, columns = np.arange(counts[0]) * steps[0], np.arange(counts[1]) * steps[1]
    return (rows[:, None] * stage.geometry.padded[1] + columns) * pitch


def _in_blocks(values: np.ndarray) -> np.ndarray:
    """With zeros for the channels that fill the last block."""
    return np.pad(values, [(0, -len(values) % BLOCK)] + [(0, 0)] * (values.ndim - 1))


def _by_block(weights: np.ndarray) -> np.ndarray:
    """From (channels, taps) to (blocks, taps, channels of a block)."""
    return weights.reshape(-1, BLOCK, weights.shape[1]).transpose(0, 2, 1)


def _dense_taps(
    stage: Stage, weights: np.ndarray, pixels: np.ndarray, pitch: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each block's first input channel, the taps from there, and each channel's word for each."""
    channels, rows, columns, inputs = weights.shape
    first = np.pad(stage.fan_in[:, 0], (0, channels - stage.geometry.channels), "edge")
    shifts = first[::BLOCK]
    if stage.geometry.groups > 1:
        # A block reads all the inputs of the groups that it has channels of.
        later = first - shifts.repeat(BLOCK)
        spread = np.zeros((channels, rows, columns, later.max() + inputs), np.int8)
        np.put_along_axis(spread, (later[:, None] + np.arange(inputs))[:, None, None], weights, 3)
        weights = spread
    elif inputs == pitch and stage.geometry.dilation[1] == 1:
        # A row of the kernel is one run of values.
        weights, pixels = weights.reshape(channels, rows, 1, -1), pixels[:, :1]
    values = intrinsics.TAP_BYTES // intrinsics.VALUE_BYTES
    weights = np.pad(weights, ((0, 0), (0, 0), (0, 0), (0, -weights.shape[3] % values)))
    words = weights.astype(f"i{intrinsics.VALUE_BYTES}", order="C").view(f"i{intrinsics.TAP_BYTES}")
    taps = pixels[..., None] + np.arange(0, weights.shape[3], values)
    return shifts, taps, words.reshape(channels, -1)
