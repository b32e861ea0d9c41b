"""Netlists as the routers get them, after Tectum has rewritten them, against their source."""

import json

import numpy as np
import pytest
from amaranth import Cat, Module, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.boards import BOARDS
from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum.exporting import make_bundle
from tectum.video.convnet.params import preset
from tectum_firmware.connect import connect
from tectum_firmware.links.url import open_link
from tectum_gateware.cores.core import make_core
from tectum_gateware.flows.build import build
from tectum_gateware.flows.synthesis import synthesise
from tectum_gateware.lib.delay import delay
from tectum_gateware.lib.ram import ram
from tectum_gateware.links.systems import SerialSystem
from tectum_sim.cases.networks import as_model, random_network
from tectum_sim.cases.random_model import random_model
from tectum_sim.cases.scenes import random_scene
from tectum_sim.links.boards import SerialBoard
from tectum_sim.links.simulated import CLOCK_HZ
from tectum_sim.netlist.writer import netlist_verilog
from tectum_sim.netlist.zynq import NetlistLink
from tectum_sim.simulators.batch import BatchModel

SHAPES = ((36, 512), (18, 1024), (9, 2048), (4, 4096), (2, 8192))
CLOCKS_PER_BIT = 4


class Blocks(wiring.Component):
    """A RAM of each width and a multiplier, all with a register behind them."""

    address: In(13)
    word: In(36)
    enables: In(2)
    factor: In(signed(18))
    total: Out(sum(width for width, _ in SHAPES) + 36)

    def elaborate(self, platform):
        m, words, random = Module(), [], np.random.default_rng(0)
        for width, depth in SHAPES:
            block = ram(m, width, depth, random.integers(0, 1 << width, depth).tolist())
            write, read = block.write_port(), block.read_port()
            m.d.comb += [write.addr.eq(~self.address), write.data.eq(self.word)]
            m.d.comb += [read.addr.eq(self.address), Cat(write.en, read.en).eq(self.enables)]
            words.append(delay(m, read.data))
        m.d.comb += self.total.eq(Cat(*words, delay(m, self.word[:18].as_signed() * self.factor)))
        return m


def rewritten(design, folder):
    synthesise(design, BOARDS["ulx3s"].family, folder)
    top = json.loads((folder / "top.json").read_text())["modules"]["top"]
    changed = [c for c in top["cells"].values() if {"OUTREG", "CLK0"} & {*c["parameters"].values()}]
    return top, changed


def trace(design):
    model, random, totals = BatchModel.of(design), np.random.default_rng(0), []
    for _ in range(3000):
        for name in ("address", "word", "enables", "factor"):
            model[name] = random.integers(1 << 36)
        model.tick()
        totals.append(model["total"])
    return totals[10:]


def test_blocks_that_took_over_their_registers_give_what_the_rtl_gives(tmp_path):
    top, changed = rewritten(Blocks(), tmp_path)
    assert len(changed) == len(SHAPES) + 1
    wanted = trace(Blocks())
    assert trace(netlist_verilog(top)) == wanted
    ram = next(cell for cell in changed if cell["type"] == "DP16KD")
    ram["parameters"] |= {"REGMODE_A": "NOREG", "REGMODE_B": "NOREG"}
    assert trace(netlist_verilog(top)) != wanted


def model_for(engine, board):
    if engine == "video":
        return as_model(random_network(preset(BOARDS[board]), seed=2))
    if engine == "scene":
        return random_scene(slices=2).to_file()
    sizes = {"count_bits": 2, "depth": 8, "words": 256, "weight_bits": 8, "heat_cell": 4}
    windows = {"count_window": 600, "class_window": 600, "detect_window": 700}
    extras = {"square_root": True, "detector": "box", "expiry_us": 400_000}
    if engine == "wide-weights":
        sizes, extras = sizes | {"weight_bits": 36}, {"trees": 2}
    return random_model(EventParams(Sensor(64, 48), 2, **sizes, **windows, **extras)).to_file()


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["events", "wide-weights", "scene", "video"])
def test_the_zynq_system_keeps_the_rules_and_passes_its_self_test_as_a_netlist(engine, tmp_path):
    report = build(model_for(engine, "pynq-z2"), "pynq-z2", tmp_path, until="synth")
    assert report["broken_rules"] == [] and (report["dsps"] or engine == "wide-weights")
    with connect(tmp_path, NetlistLink(tmp_path)) as driver:
        assert driver.counters()["clocks"] > 5000


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["events", "video"])
def test_the_ulx3s_system_passes_its_self_test_as_a_netlist(engine, tmp_path):
    bundle = make_bundle(model_for(engine, "ulx3s"), "ulx3s")
    core = make_core(bundle.manifest, bundle.writes, clock_hz=CLOCK_HZ)
    top, changed = rewritten(SerialSystem(core, baud=CLOCK_HZ // CLOCKS_PER_BIT), tmp_path)
    assert {cell["type"] for cell in changed} == {"DP16KD", "MULT18X18D"}
    with SerialBoard(BatchModel.of(netlist_verilog(top)), CLOCKS_PER_BIT) as board:
        link = open_link(board.url, bundle)
        link.timeout_s, link.wire.resend_s = 600, 30  # A netlist simulates slowly.
        with connect(bundle, link) as driver:
            assert driver.counters()["clocks"] > 10_000
