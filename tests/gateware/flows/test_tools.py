"""The real Yosys and nextpnr. Their first call compiles for over a minute."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from amaranth import Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from tectum.boards import BOARDS, find_board
from tectum.errors import TectumError
from tectum_gateware.flows.build import build
from tectum_gateware.flows.ecp5 import Trellis, _nextpnr
from tectum_gateware.flows.synthesis import count_resources, synthesise


class Accumulator(wiring.Component):
    address: In(10)
    word: In(16)
    write: In(1)
    total: Out(32)

    def elaborate(self, platform):
        m = Module()
        m.submodules.table = table = memory.Memory(shape=16, depth=1024, init=[1, 2, 3])
        read, write = table.read_port(), table.write_port()
        m.d.comb += [read.addr.eq(self.address), write.addr.eq(self.total)]
        m.d.comb += [write.data.eq(self.word), write.en.eq(self.write)]
        m.d.sync += self.total.eq(self.total + read.data * self.word)
        return m


def test_only_a_large_ecp5_gets_the_static_placer_for_events():
    assert "--placer=static" in _nextpnr(BOARDS["ulx3s"], "events")
    assert "--placer=heap" in _nextpnr(find_board("ulx3s-25f"), "events")


def test_luts_used_as_memory_count_and_a_small_block_ram_is_half():
    cells = {"LUT6": 1, "INV": 1, "RAM64M": 2, "SRL16E": 1, "FDRE": 3, "RAMB18E1": 3, "CARRY4": 9}
    assert count_resources(cells) == (11, 3, 1.5, 0, 9)


@pytest.mark.slow
@pytest.mark.parametrize("family", [BOARDS[name].family for name in ("zedboard", "ml605")])
def test_memories_and_multipliers_are_inferred(family, tmp_path):
    used = synthesise(Accumulator(), family, tmp_path)
    assert (used.brams, used.dsps) == (0.5, 1)


@pytest.mark.slow
def test_routing_tells_met_timing_from_missed(tmp_path):
    used = synthesise(Accumulator(), BOARDS["ulx3s"].family, tmp_path)
    assert (used.brams, used.dsps) == (1, 1)
    board = BOARDS["ulx3s"]
    for mhz, is_met in (25, True), (200, False):
        clocked = replace(board, family=replace(board.family, clock_mhz={"video": mhz}))
        assert Trellis.route_core(clocked, "video", tmp_path).met == is_met


@pytest.mark.slow
def test_an_error_of_yosys_is_quoted(tmp_path):
    with pytest.raises(TectumError, match="syntax error"):
        synthesise("module top(", BOARDS["zedboard"].family, tmp_path)


@pytest.mark.slow
def test_the_zynq_netlist_has_what_nextpnr_looks_for(tiny_model, tmp_path):
    build(tiny_model, "pynq-z2", tmp_path, until="synth")
    top = json.loads((tmp_path / "top.json").read_text())["modules"]["top"]
    (buffer,) = (cell for cell in top["cells"].values() if cell["type"] == "BUFG")
    assert buffer["connections"]["O"] == top["netnames"]["clk"]["bits"]
    kinds = {cell["type"] for cell in top["cells"].values()}
    assert "PS7" in kinds
    assert not [kind for kind in kinds if kind.startswith("$")]


@pytest.mark.slow
def test_the_ulx3s_gets_a_bitstream_that_unpacks(tiny_model, tmp_path):
    report = build(tiny_model, "ulx3s", tmp_path)
    assert report["fmax_mhz"] >= 100
    unpack = Path(sys.executable).with_name("yowasp-ecpunpack")
    subprocess.run([unpack, Path(report["bitstream"]).name, "again"], cwd=tmp_path, check=True)
    assert (tmp_path / "again").read_text().startswith(".device LFE5U-85F")
