"""The integer model against plain unbounded arithmetic."""

import itertools
import math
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
from tectum.video.convnet.layers import Linear
from tectum.video.convnet.lowering import lower
from tectum.video.convnet.network import Network
from tectum.video.convnet.quantiser import quantise
from tectum_sim.cases.networks import (
    TINY,
    as_model,
    example_network,
    extreme_chips,
    random_network,
)


@given(st.integers(-(2**47), 2**47), st.integers(1, arithmetic.MAX_SHIFT))
def test_rounding_is_to_the_nearest(value, shift):
    nearest = math.floor(Fraction(value, 2**shift) + Fraction(1, 2))
    assert arithmetic.round_shift(value, shift) == nearest


def test_halves_go_up():
    assert [arithmetic.round_shift(half, 1) for half in (-3, -1, 1, 3)] == [-1, 0, 1, 2]


def plain_totals(stage, chip):
    geometry = stage.geometry
    top, left, bottom, right = geometry.padding
    padded = np.pad(chip.astype(np.int64), ((top, bottom), (left, right), (0, 0)))
    totals = np.empty(geometry.output_shape, np.int64)
    for pixel in np.ndindex(totals.shape[:2]):
        sums = []
        for window in np.ndindex(geometry.pool):
            y, x = (np.multiply(pixel, geometry.pool_stride) + window) * geometry.stride
            patch = padded[y : y + geometry.kernel[0], x : x + geometry.kernel[1]]
            sums.append((stage.weights * patch).sum((1, 2, 3)))
        totals[pixel] = (np.sum if geometry.average else np.max)(sums, 0) + stage.bias
    return totals


def plain_outputs(stage, totals):
    product = totals * stage.multiplier
    level = np.clip((product + 2 ** (stage.shift.astype(np.int64) - 1)) >> stage.shift, -2048, 2047)
    base, slope = np.moveaxis(stage.segments[level // 64 + 32], -1, 0)
    return np.clip((base + slope * (level % 64) + 128) // 256, -128, 127)


@pytest.mark.parametrize("seed", range(25))
def test_every_stage_equals_plain_arithmetic(seed, monkeypatch):
    """With this processor's kernel, and with the portable one in both its widths."""
    if seed % 3:
        monkeypatch.setattr("tectum.video.convnet.exact.VALUE_BYTES", 2)
        monkeypatch.setattr("tectum.video.convnet.exact.TAP_BYTES", 4 * (seed % 3))
    network = random_network(TINY, seed)
    chips = extreme_chips(network.input_shape, 5, seed)
    traced = network.trace(chips)
    for number, maps in enumerate(chips):
        for stage, got in zip(network.stages, traced, strict=True):
            totals = plain_totals(stage, maps)
            maps = totals if stage is network.stages[-1] else plain_outputs(stage, totals)
            np.testing.assert_array_equal(got[number], maps)


def test_the_longest_sum_with_the_largest_bias_does_not_overflow():
    inputs = arithmetic.MAX_BIAS // arithmetic.MAX_PRODUCT
    chips = np.full((1, 1, 1, inputs), -128, np.int8)
    weights = np.repeat([[-1.0], [1.0]], inputs, axis=1)
    network = quantise(lower([Linear("all", weights)], (1, 1, inputs)), chips)
    bias = np.array([arithmetic.MAX_BIAS, -arithmetic.MAX_BIAS], np.int32)
    network = replace(network, stages=(replace(network.stages[0], bias=bias),))
    total = inputs * arithmetic.MAX_PRODUCT + arithmetic.MAX_BIAS
    assert network.run(chips).tolist() == [[total, -total]]

    longer = lower([Linear("all", np.ones((1, inputs + 1)))], (1, 1, inputs + 1))
    with pytest.raises(TectumError, match=f"'all'.*more than {inputs} products"):
        quantise(longer, np.ones((1, 1, 1, inputs + 1), np.int8))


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
