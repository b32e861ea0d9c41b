"""`tectum_core.v` outside our usual simulator: in four states, and from random power-up values."""

from dataclasses import replace

import pytest

from tectum.boards import BOARDS
from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum.exporting import make_bundle
from tectum_gateware.cores.core import make_core
from tectum_gateware.cores.standalone import MODULE, standalone_verilog
from tectum_sim.benches.poison import poisoned
from tectum_sim.benches.runner import run_bench
from tectum_sim.cases.networks import TINY, as_model, random_network, with_tiny_convnet
from tectum_sim.cases.random_model import random_model

pytestmark = pytest.mark.cocotb

PAPER = EventParams(
    Sensor(21, 18), 3, count_window=150, depth=4, words=13, class_window=140, detect_window=200
)
EXTENDED = replace(
    PAPER,
    hot_pixel_mask=True,
    refractory_us=20,
    count_bits=2,
    polarity=True,
    trees=2,
    cells=(3, 1),
    square_root=True,
    weight_bits=5,
    detector="box",
    heat_cell=4,
    expiry_us=400_000,
)
SEEDS = range(3, 9)  # Of more networks.
MODELS = {
    "paper": lambda: random_model(PAPER).to_file(),
    "extended": lambda: random_model(EXTENDED).to_file(),
    "convnet": lambda: as_model(random_network(TINY, seed=2)),
}


def core_of(kind, monkeypatch):
    monkeypatch.setitem(BOARDS, "zedboard", with_tiny_convnet("zedboard"))
    bundle = make_bundle(MODELS[kind]() if kind in MODELS else as_model(random_network(TINY, kind)))
    verilog, ports = poisoned(standalone_verilog(make_core(bundle.manifest, bundle.writes)))
    assert ports >= verilog.count("no_rw_check") - 2, "all but the ROMs must be poisoned"
    return verilog.replace(MODULE, "top"), bundle


@pytest.mark.parametrize("simulator", ["icarus", "random"])
@pytest.mark.parametrize(
    "kind", [*MODELS, *(pytest.param(n, marks=pytest.mark.slow) for n in SEEDS)]
)
def test_a_core_is_right_from_power_up_and_uses_no_word_under_a_write(kind, simulator, monkeypatch):
    verilog, bundle = core_of(kind, monkeypatch)
    for seed in range(4 if simulator == "random" else 1):
        run_bench(verilog, "tectum_sim.benches.core_bench", bundle, simulator=simulator, seed=seed)
