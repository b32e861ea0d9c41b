"""The CPU's inner loops.

Numba's own vectoriser finds no instruction that multiplies and adds, so `_dot_block` spells one
out: x86's for four bytes (VNNI), or else the pattern for two int16, in portable LLVM vectors.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from tectum.video.convnet.arithmetic import MAX_LEVEL, round_shift

# One block of dot products stays in vector registers.
BLOCK_PIXELS = 8
BLOCK_CHANNELS = 8


_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# What one tap takes from a row, so that a block's channels fill a register.
TAP_BYTES = 8 if "+avx512bw" in _FEATURES else 4
VALUE_BYTES = 1 if ("+avx512vnni" if TAP_BYTES == 8 else "+avxvnni") in _FEATURES else 2

_round_shift = njit(inline="always")(round_shift)


@intrinsic
def _dot_block(_: Any, maps: Any, origins: Any, taps: Any, weights: Any, sums: Any) -> Any:
    """sums[p, c] = the sum over taps t and their values k of maps[origins[p] + taps[t] + k] * w.

    The integer weights[t, c] holds the weights w of all of a tap's values, as wide as those are.
    """
    words, is_vnni = weights.dtype.bitwidth // 32, maps.dtype.bitwidth == 8

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        maps, origins, taps, weights, sums = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        word, lanes = ir.IntType(32), words * BLOCK_CHANNELS
        packed = ir.VectorType(ir.IntType(32 * words), BLOCK_CHANNELS)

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

        def multiply_add(total: Any, *operands: Any) -> Any:
            if not is_vnni:
                return builder.add(total, added_in_pairs(builder.mul(*map(widened, operands))))
            as_bytes, name = ir.VectorType(ir.IntType(8), 4 * lanes), f"vpdpbusd.{32 * lanes}"
            kind = ir.FunctionType(total.type, [total.type, as_bytes, as_bytes])
            function = cgutils.get_or_insert_function(
                builder.module, kind, f"llvm.x86.avx512.{name}"
            )
            return builder.call(
                function, [total, *(builder.bitcast(x, as_bytes) for x in operands)]
            )

        pixels = [word(pixel) for pixel in range(BLOCK_PIXELS)]
        starts = [
            builder.gep(maps.data, [builder.load(builder.gep(origins.data, [pixel]))])
            for pixel in pixels
        ]
        zeros = ir.VectorType(word, lanes)(None)
        totals = [cgutils.alloca_once_value(builder, zeros) for _ in pixels]
        with cgutils.for_range(builder, taps.nitems) as loop:
            tap = builder.load(builder.gep(taps.data, [loop.index]))
            weight = builder.load(element(weights.data, packed, loop.index), align=1)
            for start, total in zip(starts, totals, strict=True):
                place = element(builder.gep(start, [tap]), packed.element, word(0))
                alone = builder.insert_element(packed(None), builder.load(place, align=1), word(0))
                spread = pick(alone, [0] * BLOCK_CHANNELS)
                builder.store(multiply_add(builder.load(total), spread, weight), total)
        for pixel, total in zip(pixels, totals, strict=True):
            vector = builder.load(total) if words == 1 else added_in_pairs(builder.load(total))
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

    `maps` is flat, and unsigned. `origins` (blocks, pixels) says where each pool starts in it, and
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
