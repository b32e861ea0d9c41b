"""A bench for each of the tiles' blocks. They never stall, so each gets new inputs every clock."""

from collections.abc import Mapping
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge

from tectum.video.convnet import arithmetic
from tectum.video.convnet.compiler import segment_words
from tectum.video.convnet.grid import GROUP_CHANNELS, LANES, WORD_BYTES
from tectum.video.convnet.words import CHANNEL, SEGMENT
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.alu import Alu
from tectum_gateware.convnet.convolver import Convolver
from tectum_gateware.convnet.line_buffer import LineBuffer
from tectum_gateware.convnet.mapper import Mapper
from tectum_gateware.convnet.pooler import Pooler
from tectum_sim.benches.runner import bench_arguments
from tectum_sim.benches.streams import start

_CLOCKS = 600
_ALU_OUTPUTS = ("total", 1), ("level", Alu.latency)


async def _stream(dut: Any, inputs: Mapping[str, Any], outputs: list[str], latency: int) -> Any:
    """Give each input port its values, one a clock. Returns (clocks, outputs), signed."""
    clocks, rows = max(map(len, inputs.values())), []
    for clock in range(clocks + latency):
        for name, values in inputs.items():
            dut[name].value = int(values[clock]) % 2 ** len(dut[name]) if clock < len(values) else 0
        await RisingEdge(dut.clk)
        rows.append([dut[name].value.to_signed() for name in outputs])
    return np.array(rows[latency:], np.int64)


def _ports(name: str, count: int) -> list[str]:
    return [f"{name}__{index}" for index in range(count)]


def _words(layout: Any, **columns: np.ndarray) -> list[int]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [layout.const(dict(zip(columns, row, strict=True))).as_bits() for row in rows]


def _edgy(random: np.random.Generator, least: int, most: int, *shape: int) -> np.ndarray:
    """Values in which an eighth of the rows are all `least`, and an eighth all `most`."""
    values, kind = random.integers(least, most + 1, shape), random.integers(0, 8, shape[0])
    values[kind == 0], values[kind == 1] = least, most
    return values


@cocotb.test()
async def line_buffer(dut: Any) -> None:
    params, random = bench_arguments(), np.random.default_rng(1)
    await start(dut)
    ring = random.integers(-128, 128, params.line_bytes, np.int8)
    words = params.line_bytes // WORD_BYTES
    fill = {"fill__valid": [1] * words, "fill__index": range(words), "fill__word": ring.view("<u8")}
    await _stream(dut, fill, [], 1)

    height, row_bytes, pad = 9, 21, -77
    frame = {"height": height, "row_bytes": row_bytes, "pad": pad % 256}
    dut.frame.value = payloads.frame(params).const(frame).as_bits()
    address, address_step = random.integers(0, params.line_bytes, (2, _CLOCKS))
    x, x_step = random.integers(-18, 18, _CLOCKS), random.integers(0, 14, _CLOCKS)
    y, y_step = random.integers(-3, 8, _CLOCKS), random.integers(0, 4, _CLOCKS)
    inputs = {
        "origin": _words(payloads.origin(params), address=address, x=x, y=y),
        "step": _words(payloads.step(params), address=address_step, x=x_step, y=y_step),
    }
    got = await _stream(dut, inputs, _ports("window", WORD_BYTES), LineBuffer.latency)
    across, down = (x + x_step)[:, None] + np.arange(WORD_BYTES), (y + y_step)[:, None]
    inside = (across >= 0) & (across < row_bytes) & (down >= 0) & (down < height)
    stored = ring.take((address + address_step)[:, None] + np.arange(WORD_BYTES), mode="wrap")
    np.testing.assert_array_equal(got, np.where(inside, stored, pad))


@cocotb.test()
async def convolver(dut: Any) -> None:
    params, random = bench_arguments(), np.random.default_rng(2)
    await start(dut)
    window, diagonal = _edgy(random, -128, 127, _CLOCKS, WORD_BYTES), random.random(_CLOCKS) < 0.2
    limit = arithmetic.MAX_WEIGHT
    weights = _edgy(random, -limit, limit, _CLOCKS * GROUP_CHANNELS, LANES)
    weights = weights.reshape(_CLOCKS, GROUP_CHANNELS, LANES)
    # On the diagonal, the first lane has the last channel's weight too.
    own = np.arange(GROUP_CHANNELS)[:, None] % LANES == np.arange(LANES)
    weights[diagonal] *= own
    operands = weights[:, ::2] + (weights[:, 1::2] << payloads.PACK_SHIFT)
    inputs = dict(zip(_ports("window", WORD_BYTES), window.T, strict=True)) | {"diagonal": diagonal}
    for lane, late in enumerate(Convolver.weight_delays):
        for index, values in enumerate((operands if params.packed else weights)[..., lane].T):
            inputs[f"weights__{lane}__{index}"] = np.pad(values, (late, 0))
    got = await _stream(dut, inputs, _ports("sums", GROUP_CHANNELS), Convolver.latency)
    wanted = np.einsum("tl,tcl->tc", window[:, :LANES], weights)
    wanted[diagonal] = (window * weights.sum(axis=2))[diagonal]
    assert wanted.max() == -wanted.min() == LANES * arithmetic.MAX_PRODUCT
    np.testing.assert_array_equal(got[:_CLOCKS], wanted)


@cocotb.test()
async def pooler(dut: Any) -> None:
    """Maxima and sums of pools, and then the longest sums that the weight buffer allows."""
    params, random = bench_arguments(), np.random.default_rng(3)
    await start(dut)
    limit = LANES * arithmetic.MAX_PRODUCT
    shapes = zip(random.integers(1, 5, 80), random.integers(2, 5, 80), strict=True)
    pools = [_edgy(random, -limit, limit, *shape, GROUP_CHANNELS) for shape in shapes]
    pools.append(np.tile([limit, -limit], (1, params.weight_steps, GROUP_CHANNELS // 2)))
    controls, wanted = [], []
    for number, pool in enumerate(pools):
        average = number % 3 == 0
        window, step = np.indices(pool.shape[:2]).reshape(2, -1)
        opens, close = (window == 0) | average, step == step[-1]
        clear = (step == 0) & ((window == 0) | (not average))
        controls += _words(payloads.CONTROL, clear=clear, close=close, opens=opens)
        wanted.append(pool.sum((0, 1)) if average else pool.sum(1).max(0))
    sums = np.concatenate([pool.reshape(-1, GROUP_CHANNELS) for pool in pools])
    inputs = dict(zip(_ports("sums", GROUP_CHANNELS), sums.T, strict=True)) | {"control": controls}
    got = await _stream(dut, inputs, _ports("pooled", GROUP_CHANNELS), Pooler.latency)
    ends = np.cumsum([pool[..., 0].size for pool in pools]) - 1
    np.testing.assert_array_equal(got[ends], wanted)


@cocotb.test()
async def alu(dut: Any) -> None:
    random, clocks = np.random.default_rng(4), 4 * _CLOCKS
    await start(dut)
    limit = arithmetic.MAX_BIAS
    sums, bias = (
        _edgy(random, -limit, limit, clocks) >> random.integers(0, 24, clocks) for _ in "sb"
    )
    multiplier = _edgy(random, 1, 2**arithmetic.MULTIPLIER_BITS - 1, clocks)
    # Most shifts bring the product near the levels' range, where rounding and clipping meet.
    fitting = np.frexp((sums + bias) * multiplier)[1] - random.integers(8, 14, clocks)
    anything = random.integers(1, arithmetic.MAX_SHIFT + 1, clocks)
    shift = np.where(random.random(clocks) < 0.6, fitting.clip(1), anything)
    halves = np.r_[-4100:-4090, -5:6, 4090:4100]
    for column, value in (sums, halves), (bias, 0), (multiplier, 1), (shift, 1):
        column[: len(halves)] = value
    channels = [
        CHANNEL.pack(bias=row[0], multiplier=row[1], shift_less_one=row[2] - 1)
        for row in np.column_stack([bias, multiplier, shift]).tolist()
    ]
    inputs = {"sum": sums, "channel": channels}
    got = np.hstack([await _stream(dut, inputs, [name], late) for name, late in _ALU_OUTPUTS])
    level = arithmetic.round_shift((sums + bias) * multiplier, shift)
    level = level.clip(-arithmetic.MAX_LEVEL - 1, arithmetic.MAX_LEVEL)
    np.testing.assert_array_equal(got, np.column_stack([sums + bias, level]))


@cocotb.test()
async def mapper(dut: Any) -> None:
    """Every level, through two tables: a gentle one, and one that mostly clips."""
    random, count = np.random.default_rng(5), arithmetic.SEGMENTS
    await start(dut)
    limits = 2 ** (np.array(list(SEGMENT.widths.values())) - 1) - 128
    for top in limits // 8, limits:
        segments = random.integers(-top, top, (count, 2))
        load = {"table__valid": [1] * count, "table__index": range(count)}
        await _stream(dut, load | {"table__word": segment_words(segments)}, [], 3)
        place = random.permutation(2**arithmetic.LEVEL_BITS)
        levels = {"level": place - arithmetic.MAX_LEVEL - 1}
        got = await _stream(dut, levels, ["output"], Mapper.latency)
        np.testing.assert_array_equal(got[:, 0], arithmetic.mapper_outputs(segments)[place])
