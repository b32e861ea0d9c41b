"""The integer model against plain unbounded arithmetic."""

import itertools
import math
import os
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.video.convnet import arithmetic
from tectum.video.convnet.graph import gather
from tectum.video.convnet.network import Network
from tectum.video.convnet.quantiser import quantise
from tectum_sim.cases.graphs import GraphWriter
from tectum_sim.cases.networks import (
    TINY,
    as_model,
    example_network,
    extreme_chips,
    graph_of,
    random_network,
)


@given(st.integers(-(2**47), 2**47), st.integers(1, arithmetic.MAX_SHIFT))
def test_rounding_is_to_the_nearest(value, shift):
    nearest = math.floor(Fraction(value, 2**shift) + Fraction(1, 2))
    assert arithmetic.round_shift(value, shift) == nearest


def test_halves_go_up():
    assert [arithmetic.round_shift(half, 1) for half in (-3, -1, 1, 3)] == [-1, 0, 1, 2]


def plain_stage(stage, integer, maps, gives_totals):
    """One chip's map, a pixel at a time."""
    geometry = stage.geometry
    top, left, bottom, right = geometry.padding
    sides = (top, bottom), (left, right), (0, 0)
    padded = np.pad(gather(stage.joined, maps), sides, constant_values=integer.pad)
    weights = integer.weights.astype(np.int64)
    if stage.gate:
        weights = gather(stage.gate, maps).reshape(-1, 1, 1, 1)
    made = np.empty((*geometry.pooled_size, geometry.channels), np.int64)
    for pixel in np.ndindex(made.shape[:2]):
        sums = []
        for window in np.ndindex(geometry.pool):
            y, x = (np.multiply(pixel, geometry.pool_stride) + window) * geometry.stride
            rows, columns = np.indices(geometry.kernel) * np.reshape(geometry.dilation, (2, 1, 1))
            patch = padded[y + rows, x + columns][..., stage.fan_in]
            sums.append(np.einsum("yxoi,oyxi->o", patch, weights))
        made[pixel] = (np.sum if geometry.average else np.max)(sums, 0) + integer.bias
    for rows, columns, counted in [] if gives_totals else geometry.regions():
        region = made[rows.start : rows.stop, columns.start : columns.stop]
        region[:] = plain_outputs(region, *integer.scaling(geometry.summed, counted), integer)
    return made.repeat(geometry.repeat[0], 0).repeat(geometry.repeat[1], 1)


def plain_outputs(totals, multiplier, shift, integer):
    level = (totals * multiplier + 2 ** (shift.astype(np.int64) - 1)) >> shift
    level = np.clip(level, -2048, 2047)
    base, slope = np.moveaxis(integer.segments[level // 64 + 32], -1, 0)
    return np.clip((base + slope * (level % 64) + 128) // 256, -128, 127)


@pytest.mark.parametrize("seed", range(40))
def test_every_stage_equals_plain_arithmetic(seed):
    network = random_network(TINY, seed)
    chips = extreme_chips(network.input_shape, 4, seed)
    traced, graph = network.trace(chips), network.graph
    for number, chip in enumerate(chips):
        maps = {0: chip.astype(np.int64)}
        for (made, stage), integer in zip(graph.numbered(), network.stages, strict=True):
            maps[made] = plain_stage(stage, integer, maps, graph.gives_totals(made))
            np.testing.assert_array_equal(traced[made - 1][number], maps[made])


@pytest.mark.slow
def test_the_kernel_for_a_processor_with_no_vector_extensions_is_exact_too():
    test = f"{__file__}::test_every_stage_equals_plain_arithmetic"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert subprocess.run([sys.executable, "-m", "pytest", "-q", test], env=plain).returncode == 0


def linear(inputs):
    net = GraphWriter((inputs, 1, 1), 0)
    return graph_of(net.model(net.connect(net.input, 2)))


def test_the_longest_sum_with_the_largest_bias_does_not_overflow():
    inputs = arithmetic.MAX_BIAS // arithmetic.MAX_PRODUCT
    chips = np.full((1, 1, 1, inputs), -128, np.int8)
    network = quantise(linear(inputs), chips)
    weights = np.repeat(np.int8([-127, 127]), inputs).reshape(2, 1, 1, inputs)
    bias = np.array([arithmetic.MAX_BIAS, -arithmetic.MAX_BIAS], np.int32)
    network = replace(network, stages=(replace(network.stages[0], weights=weights, bias=bias),))
    total = inputs * arithmetic.MAX_PRODUCT + arithmetic.MAX_BIAS
    assert network.run(chips).tolist() == [[total, -total]]

    with pytest.raises(TectumError, match=f"'Gemm1'.*more than {inputs} products"):
        quantise(linear(inputs + 1), np.ones((1, 1, 1, inputs + 1), np.int8))


def test_threads_that_share_one_input_change_nothing():
    net = GraphWriter((8, 80, 80), 0)
    x = net.node("Relu", net.convolve(net.input, 32, (3, 3), pads=[1] * 4))
    x = net.node("Add", x, net.convolve(x, 32, (3, 3), pads=[1] * 4))
    chips = extreme_chips((80, 80, 8), 1, 0)
    network = quantise(graph_of(net.model(x)), chips)
    for _ in range(5):
        np.testing.assert_array_equal(network.run(chips, 3), network.run(chips, 1))


def test_batch_size_threads_and_strides_change_nothing():
    network = example_network("lenet")
    chips = extreme_chips(network.input_shape, 137, 0)
    singly = np.concatenate([network.run(chip[None]) for chip in chips])
    for count, threads in itertools.product([0, 9, 137], [1, 3]):
        np.testing.assert_array_equal(network.run(chips[:count], threads), singly[:count])
    np.testing.assert_array_equal(network.run(np.asfortranarray(chips)[::-1]), singly[::-1])


@pytest.mark.parametrize("chips", [np.zeros((1, 32, 32, 1)), np.zeros((1, 1, 32, 32), np.int8)])
def test_chips_of_another_kind_are_refused(chips):
    with pytest.raises(TectumError, match=r"takes int8 \(count, 32, 32, 1\)"):
        example_network("lenet").run(chips)


def test_a_stored_network_runs_the_same_without_pytorch(tmp_path):
    network = random_network(TINY, 3)
    as_model(network).save(tmp_path / "model")
    chips = extreme_chips(network.input_shape, 4, 0)
    loaded = Network.from_file(ModelFile.load(tmp_path / "model"))
    assert loaded.parameters() == network.parameters()
    np.testing.assert_array_equal(
        loaded.scores(loaded.run(chips)), network.scores(network.run(chips))
    )
    np.testing.assert_array_equal(loaded.run_float(chips), network.run_float(chips))
    code = "import sys, tectum.video.convnet.roms; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
