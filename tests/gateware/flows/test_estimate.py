"""The estimate against Yosys. Its constants must never be fitted to these shapes."""

import pytest

from tectum.boards import find_board
from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum.video.convnet.params import preset
from tectum_gateware.flows.build import build
from tectum_sim.cases.networks import as_model, random_network
from tectum_sim.cases.random_model import random_model

UNFILTERED = {"refractory_us": 0, "neighbour_us": 0}
BOX = {"detector": "box", "square_root": True, "weight_bits": 6, "expiry_us": 300_000}
SMALL_ULTRASCALE = {
    "name": "zu2",
    "part": "xczu2cg-sbva484-1-e",
    "budget": {"luts": 47_232, "ffs": 94_464, "brams": 150, "dsps": 160},
}


def events(width, height, classes, depth, **fields):
    return EventParams(Sensor(width, height), classes, depth=depth, words=1 << depth, **fields)


# A board, whether only the core is built, and an event engine, or else the board's accelerator.
SHAPES = {
    "tiny": ("zedboard", False, events(32, 32, 2, 3, count_bits=2, weight_bits=6, **UNFILTERED)),
    "dvs128": ("pynq-z2", False, events(128, 128, 5, 7, count_bits=4, hot_pixel_mask=True)),
    "four-cells": (
        "pynq-z2",
        False,
        events(72, 56, 4, 6, count_bits=2, trees=2, cells=(2, 2), **BOX, **UNFILTERED),
    ),
    "eleven-classes": ("zedboard", True, events(40, 56, 11, 5, count_bits=4, weight_bits=12)),
    "davis346": ("ml605", False, events(346, 260, 4, 8, downscale=2, count_bits=3, **BOX)),
    "artix": ("arty-a7-35", False, events(96, 72, 3, 9, count_bits=2, **BOX, **UNFILTERED)),
    "ecp5": ("ulx3s", False, events(100, 80, 4, 6, count_bits=4, weight_bits=10)),
    "ecp5-25f": ("ulx3s-25f", False, events(56, 48, 3, 6, count_bits=2, **BOX, **UNFILTERED)),
    "ultrascale-convnet": (SMALL_ULTRASCALE, False, None),
    "ultrascale": ("kv260", False, events(160, 120, 6, 8, count_bits=5, trees=2, **UNFILTERED)),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_the_estimate_is_within_15_percent(shape, tmp_path):
    board, core_only, params = SHAPES[shape]
    if params:
        model = random_model(params).to_file()
    else:
        model = as_model(random_network(preset(find_board(board)), seed=2))
    estimated = build(model, board, until="estimate", core_only=core_only)
    counted = build(model, board, tmp_path, until="synth", core_only=core_only)
    assert counted["counted_by"] == "Yosys" and not counted.get("broken_rules")
    print(shape, {key: (estimated[key], counted[key]) for key in ("luts", "ffs", "brams", "dsps")})
    for key in "luts", "ffs", "brams", "dsps":
        assert estimated[key] == pytest.approx(counted[key], rel=0.15), key
