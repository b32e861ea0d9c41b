"""The CPU's inner loops.

Numba's own vectoriser does not find the instruction that multiplies and adds pairs of int16
(pmaddwd, vpdpwssd), so `_dot_block` spells out the pattern in portable LLVM vectors.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from tectum.video.convnet.arithmetic import MAX_LEVEL, round_shift

# One block of dot products stays in vector registers.
BLOCK_PIXELS = 8
BLOCK_CHANNELS = 8

_round_shift = njit(inline="always")(round_shift)


@intrinsic
def _dot_block(_: Any, maps: Any, origins: Any, taps: Any, weights: Any, sums: Any) -> Any:
    """sums[p, c] = sum over t and k < 2 of maps[origins[p] + taps[t] + k] * weights[t, c, k]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        maps, origins, taps, weights, sums = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        word = ir.IntType(32)
        vector = ir.VectorType(word, BLOCK_CHANNELS)
        pairs = ir.VectorType(ir.IntType(16), 2 * BLOCK_CHANNELS)
        products = ir.VectorType(word, 2 * BLOCK_CHANNELS)

        def element(pointer: Any, kind: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(pointer, kind.as_pointer()), [index])

        def pick(source: Any, lanes: Any) -> Any:
            return builder.shuffle_vector(source, source, vector([word(lane) for lane in lanes]))

        pixels = [word(pixel) for pixel in range(BLOCK_PIXELS)]
        starts = [
            builder.gep(maps.data, [builder.load(builder.gep(origins.data, [pixel]))])
            for pixel in pixels
        ]
        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in pixels]
        with cgutils.for_range(builder, taps.nitems) as loop:
            tap = builder.load(builder.gep(taps.data, [loop.index]))
            weight = builder.load(element(weights.data, pairs, loop.index), align=2)
            for start, total in zip(starts, totals, strict=True):
                pair = builder.load(element(builder.gep(start, [tap]), word, word(0)), align=2)
                spread = pick(
                    builder.insert_element(vector(None), pair, word(0)), [0] * len(vector)
                )
                product = builder.mul(
                    builder.sext(builder.bitcast(spread, pairs), products),
                    builder.sext(weight, products),
                )
                even, odd = (pick(product, range(k, len(products), 2)) for k in (0, 1))
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        for pixel, total in zip(pixels, totals, strict=True):
            builder.store(builder.load(total), element(sums.data, vector, pixel), align=4)
        return context.get_dummy_value()

    return types.void(maps, origins, taps, weights, sums), generate


@njit(cache=True, nogil=True)
def pooled_dots(
    maps: np.ndarray,
    origins: np.ndarray,
    window_taps: np.ndarray,
    weights: np.ndarray,
    average: bool,
) -> np.ndarray:
    """int32 (blocks, pixels, groups, channels): the maximum or the sum over each pool.

    `maps` is flat int16. `origins` (blocks, pixels) says where each pool starts in it, and
    `window_taps` (windows, taps) where the pairs of each of its windows lie from there.
    `weights` is int16 (groups, taps, channels, 2).
    """
    out = np.empty((len(origins), BLOCK_PIXELS, len(weights), BLOCK_CHANNELS), np.int32)
    sums = np.empty(BLOCK_PIXELS * BLOCK_CHANNELS, np.int32)
    kept = np.empty_like(sums)
    for block in range(len(origins)):
        for group in range(len(weights)):
            _dot_block(maps, origins[block], window_taps[0], weights[group], kept)
            for window in range(1, len(window_taps)):
                _dot_block(maps, origins[block], window_taps[window], weights[group], sums)
                for i in range(len(sums)):
                    kept[i] = kept[i] + sums[i] if average else max(kept[i], sums[i])
            for pixel in range(BLOCK_PIXELS):
                for channel in range(BLOCK_CHANNELS):
                    out[block, pixel, group, channel] = kept[pixel * BLOCK_CHANNELS + channel]
    return out


@njit(cache=True, nogil=True)
def scale_and_map(
    totals: np.ndarray, multiplier: np.ndarray, shift: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    """int8 activations of `totals` (pixels, channels). `outputs` has one for each level."""
    out = np.empty(totals.shape, np.int8)
    for pixel in range(len(totals)):
        for channel in range(totals.shape[1]):
            product = np.int64(totals[pixel, channel]) * multiplier[channel]
            level = min(max(_round_shift(product, shift[channel]), -MAX_LEVEL - 1), MAX_LEVEL)
            out[pixel, channel] = outputs[np.uint64(level + MAX_LEVEL + 1)]
    return out
