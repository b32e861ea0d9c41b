"""The vector code of the inner loops, and the few atomic operations that threads meet by.

Numba's own vectoriser finds no instruction that multiplies and adds, so `dot_block` spells one
out: x86's for four bytes (VNNI), or else the pattern for two int16, in portable LLVM vectors.

A block is BLOCK pixels by BLOCK channels of int32 `sums`, and is made in vector registers.
An array comes with the place in it to start from, since slicing it would cost more than the work.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from tectum.integers import index_bits
from tectum.llvm import load, made_by, pointer_at
from tectum.video.convnet.arithmetic import MAX_LEVEL, STRAIGHT_LEVELS

BLOCK = 8

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# What one tap takes from a row, so that a block's channels fill a register.
TAP_BYTES = 8 if "+avx512bw" in _FEATURES else 4
VALUE_BYTES = 1 if ("+avx512vnni" if TAP_BYTES == 8 else "+avxvnni") in _FEATURES else 2

_WORD = ir.IntType(32)
_WORDS = ir.VectorType(_WORD, BLOCK)
_DOUBLES = ir.VectorType(ir.DoubleType(), BLOCK)


def _pick(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    mask = ir.VectorType(_WORD, len(lanes))([_WORD(lane) for lane in lanes])
    return builder.shuffle_vector(vector, vector, mask)


def _spread(builder: Any, value: Any) -> Any:
    alone = builder.insert_element(ir.VectorType(value.type, BLOCK)(None), value, _WORD(0))
    return _pick(builder, alone, [0] * BLOCK)


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _added_in_pairs(builder: Any, vector: Any) -> Any:
    return builder.add(*(_pick(builder, vector, range(k, len(vector.type), 2)) for k in (0, 1)))


def _block_of_sums(
    kinds: Sequence[Any], lanes: int, weight_kind: Any, accumulate: Callable[..., Any]
) -> Any:
    """The loop over taps that both kinds of block share."""

    def generate(builder: Any, *operands: Any) -> None:
        maps, shift, origins, taps, first_tap, count, weights, first_weight, sums = operands
        maps, taps = pointer_at(builder, maps, shift), pointer_at(builder, taps, first_tap)
        weights = pointer_at(builder, weights, first_weight, weight_kind)
        starts = [
            pointer_at(builder, maps, load(builder, origins, pixel)) for pixel in range(BLOCK)
        ]
        zeros = ir.VectorType(_WORD, lanes)(None)
        totals = [cgutils.alloca_once_value(builder, zeros) for _ in starts]
        with cgutils.for_range(builder, count) as loop:
            tap, weight = load(builder, taps, loop.index), load(builder, weights, loop.index)
            for start, total in zip(starts, totals, strict=True):
                values = pointer_at(builder, start, tap)
                builder.store(accumulate(builder, builder.load(total), values, weight), total)
        for pixel, total in enumerate(map(builder.load, totals)):
            total = total if lanes == BLOCK else _added_in_pairs(builder, total)
            builder.store(total, pointer_at(builder, sums, BLOCK * pixel, _WORDS), align=4)

    return made_by(generate, kinds)


@intrinsic
def dot_block(
    _: Any,
    maps: Any,
    shift: Any,
    origins: Any,
    taps: Any,
    first_tap: Any,
    count: Any,
    weights: Any,
    first_weight: Any,
    sums: Any,
) -> Any:
    """sums[p, c] = the sum over taps t and their values k of maps[origins[p] + taps[t] + k] * w.

    The integer weights[t, c] holds the weights w of all of a tap's values, as wide as those are.
    """
    tap, is_vnni = ir.IntType(weights.dtype.bitwidth), maps.dtype.bitwidth == 8
    lanes = BLOCK * tap.width // 32

    def accumulate(builder: Any, total: Any, values: Any, weight: Any) -> Any:
        operands = _spread(builder, load(builder, values, 0, tap)), weight
        if is_vnni:
            as_bytes = (
                builder.bitcast(x, ir.VectorType(ir.IntType(8), 4 * lanes)) for x in operands
            )
            name = f"llvm.x86.avx512.vpdpbusd.{32 * lanes}"
            return _call(builder, name, total.type, total, *as_bytes)
        halves = (builder.bitcast(x, ir.VectorType(ir.IntType(16), 2 * lanes)) for x in operands)
        products = builder.mul(*(builder.sext(x, ir.VectorType(_WORD, 2 * lanes)) for x in halves))
        return builder.add(total, _added_in_pairs(builder, products))

    kinds = maps, shift, origins, taps, first_tap, count, weights, first_weight, sums
    return _block_of_sums(kinds, lanes, ir.VectorType(tap, BLOCK), accumulate)


@intrinsic
def channel_block(
    _: Any,
    maps: Any,
    shift: Any,
    origins: Any,
    taps: Any,
    first_tap: Any,
    count: Any,
    weights: Any,
    first_weight: Any,
    sums: Any,
) -> Any:
    """sums[p, c] = the sum over taps t of maps[origins[p] + taps[t] + c] * weights[t, c], int32."""
    channels = ir.VectorType(ir.IntType(maps.dtype.bitwidth), BLOCK)

    def accumulate(builder: Any, total: Any, values: Any, weight: Any) -> Any:
        widened = builder.zext(load(builder, values, 0, channels), _WORDS)
        return builder.add(total, builder.mul(widened, weight))

    kinds = maps, shift, origins, taps, first_tap, count, weights, first_weight, sums
    return _block_of_sums(kinds, BLOCK, _WORDS, accumulate)


def _levels(builder: Any, sums: Any, bias: Any, factors: Any, first_factor: Any) -> list[Any]:
    """Each pixel's levels. A double holds a total times its multiplier exactly, and a half too."""
    bias, factors = load(builder, bias, 0, _WORDS), load(builder, factors, first_factor, _DOUBLES)
    half, lowest, highest = (
        _DOUBLES([x] * BLOCK) for x in (0.5, -MAX_LEVEL - 1.0, MAX_LEVEL + 0.0)
    )
    levels = []
    for pixel in range(BLOCK):
        total = builder.sitofp(
            builder.add(load(builder, sums, BLOCK * pixel, _WORDS), bias), _DOUBLES
        )
        level = _call(builder, f"llvm.fmuladd.v{BLOCK}f64", _DOUBLES, total, factors, half)
        level = builder.select(builder.fcmp_ordered(">", level, lowest), level, lowest)
        level = builder.select(builder.fcmp_ordered("<", level, highest), level, highest)
        levels.append(
            builder.fptosi(_call(builder, f"llvm.floor.v{BLOCK}f64", _DOUBLES, level), _WORDS)
        )
    return levels


@intrinsic
def scale_block(_: Any, sums: Any, bias: Any, factors: Any, first_factor: Any) -> Any:
    """Turn `sums` into their levels."""

    def generate(builder: Any, sums: Any, *scaling: Any) -> None:
        for pixel, level in enumerate(_levels(builder, sums, *scaling)):
            builder.store(level, pointer_at(builder, sums, BLOCK * pixel, _WORDS), align=4)

    return made_by(generate, (sums, bias, factors, first_factor))


@intrinsic
def store_straight(
    _: Any,
    sums: Any,
    bias: Any,
    factors: Any,
    first_factor: Any,
    zero: Any,
    lowest: Any,
    maps: Any,
    shift: Any,
    targets: Any,
) -> Any:
    """Put the outputs of a straight table at `targets`, with no look-up. They are unsigned."""
    channels = ir.VectorType(ir.IntType(maps.dtype.bitwidth), BLOCK)

    def generate(builder: Any, *operands: Any) -> None:
        *scaling, zero, lowest, maps, shift, targets = operands
        zero, lowest = (_spread(builder, builder.trunc(x, _WORD)) for x in (zero, lowest))
        numbers = STRAIGHT_LEVELS // 2, index_bits(STRAIGHT_LEVELS), 255
        half, bits, highest = (_WORDS([x] * BLOCK) for x in numbers)
        places = [builder.add(load(builder, targets, pixel), shift) for pixel in range(BLOCK)]
        for place, level in zip(places, _levels(builder, *scaling), strict=True):
            value = builder.add(builder.ashr(builder.add(level, half), bits), zero)
            value = _call(builder, f"llvm.smax.v{BLOCK}i32", _WORDS, value, lowest)
            value = _call(builder, f"llvm.smin.v{BLOCK}i32", _WORDS, value, highest)
            builder.store(
                builder.trunc(value, channels), pointer_at(builder, maps, place, channels), align=1
            )

    return made_by(
        generate, (sums, bias, factors, first_factor, zero, lowest, maps, shift, targets)
    )


@intrinsic
def copy_values(_: Any, target: Any, to: Any, source: Any, start: Any, count: Any) -> Any:
    size = source.dtype.bitwidth // 8

    def generate(builder: Any, target: Any, to: Any, source: Any, start: Any, count: Any) -> None:
        cgutils.raw_memcpy(
            builder,
            pointer_at(builder, target, to),
            pointer_at(builder, source, start),
            count,
            size,
        )

    return made_by(generate, (target, to, source, start, count))


@intrinsic
def count_up(_: Any, counts: Any, index: Any) -> Any:
    """Add 1 for all threads to see, with all that this one wrote before. Returns the old count."""

    def generate(builder: Any, counts: Any, index: Any) -> Any:
        return builder.atomic_rmw(
            "add", pointer_at(builder, counts, index), index.type(1), "acq_rel"
        )

    return made_by(generate, (counts, index), types.int64)


@intrinsic
def read_count(_: Any, counts: Any, index: Any) -> Any:
    def generate(builder: Any, counts: Any, index: Any) -> Any:
        return builder.load_atomic(pointer_at(builder, counts, index), "acquire", 8)

    return made_by(generate, (counts, index), types.int64)


@intrinsic
def let_others_run(_: Any) -> Any:
    def generate(builder: Any) -> None:
        _call(builder, "sched_yield", _WORD)

    return made_by(generate, ())
