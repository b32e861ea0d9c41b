"""The CPU's inner loops.

Numba's own vectoriser does not find the instruction that multiplies and adds pairs of int16
(pmaddwd, vpdpwssd), so `_dot_block` spells out the pattern in portable LLVM vectors.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from tectum.video.convnet.arithmetic import MAX_LEVEL, round_shift

# One block of dot products stays in vector registers.
BLOCK_PIXELS = 8
BLOCK_CHANNELS = 8

# The int16 values that one tap takes from a row, so that a block's channels fill a register.
TAP_VALUES = 4 if binding.get_host_cpu_features().get("avx512bw") else 2

_round_shift = njit(inline="always")(round_shift)


@intrinsic
def _dot_block(_: Any, maps: Any, origins: Any, taps: Any, weights: Any, sums: Any) -> Any:
    """sums[p, c] = the sum over taps t and their values k of maps[origins[p] + taps[t] + k] * w.

    The integer weights[t, c] holds the int16 weights w of all of a tap's values.
    """
    pairs = weights.dtype.bitwidth // 32

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        maps, origins, taps, weights, sums = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        word, lanes = ir.IntType(32), pairs * BLOCK_CHANNELS
        packed = ir.VectorType(ir.IntType(32 * pairs), BLOCK_CHANNELS)

        def element(pointer: Any, kind: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(pointer, kind.as_pointer()), [index])

        def pick(vector: Any, chosen: Any) -> Any:
            mask = ir.VectorType(word, len(chosen))([word(lane) for lane in chosen])
            return builder.shuffle_vector(vector, vector, mask)

        def widened(vector: Any) -> Any:
            halves = builder.bitcast(vector, ir.VectorType(ir.IntType(16), 2 * lanes))
            return builder.sext(halves, ir.VectorType(word, 2 * lanes))

        def added_in_pairs(vector: Any) -> Any:
            return builder.add(*(pick(vector, range(k, len(vector.type), 2)) for k in (0, 1)))

        pixels = [word(pixel) for pixel in range(BLOCK_PIXELS)]
        starts = [
            builder.gep(maps.data, [builder.load(builder.gep(origins.data, [pixel]))])
            for pixel in pixels
        ]
        zeros = ir.VectorType(word, lanes)(None)
        totals = [cgutils.alloca_once_value(builder, zeros) for _ in pixels]
        with cgutils.for_range(builder, taps.nitems) as loop:
            tap = builder.load(builder.gep(taps.data, [loop.index]))
            weight = widened(builder.load(element(weights.data, packed, loop.index), align=2))
            for start, total in zip(starts, totals, strict=True):
                place = element(builder.gep(start, [tap]), packed.element, word(0))
                alone = builder.insert_element(packed(None), builder.load(place, align=2), word(0))
                products = builder.mul(widened(pick(alone, [0] * BLOCK_CHANNELS)), weight)
                builder.store(builder.add(builder.load(total), added_in_pairs(products)), total)
        for pixel, total in zip(pixels, totals, strict=True):
            vector = builder.load(total) if pairs == 1 else added_in_pairs(builder.load(total))
            builder.store(vector, element(sums.data, vector.type, pixel), align=4)
        return context.get_dummy_value()

    return types.void(maps, origins, taps, weights, sums), generate


@njit(cache=True, nogil=True)
def pooled_totals(
    maps: np.ndarray,
    origins: np.ndarray,
    window_taps: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    average: bool,
) -> np.ndarray:
    """int32 (blocks, pixels, groups, channels): the maximum or the sum over each pool, and `bias`.

    `maps` is flat int16. `origins` (blocks, pixels) says where each pool starts in it, and
    `window_taps` (windows, taps) where the taps of each of its windows lie from there.
    `weights` is (groups, taps, channels), and `bias` (groups, channels).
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
                    total = kept[pixel * BLOCK_CHANNELS + channel] + bias[group, channel]
                    out[block, pixel, group, channel] = total
    return out


@njit(cache=True, nogil=True)
def scale_and_map(
    totals: np.ndarray, multiplier: np.ndarray, shift: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    """int8 activations of `totals` (chips, values). `outputs` has one for each level.

    The scaling has a loop of its own, which unlike the look-up turns into vector code.
    """
    out = np.empty(totals.shape, np.int8)
    places = np.empty(totals.shape[1], np.uint16)
    for chip in range(len(totals)):
        for i in range(len(places)):
            level = _round_shift(np.int64(totals[chip, i]) * multiplier[i], shift[i])
            places[i] = min(max(level, -MAX_LEVEL - 1), MAX_LEVEL) + MAX_LEVEL + 1
        for i in range(len(places)):
            out[chip, i] = outputs[places[i]]
    return out
