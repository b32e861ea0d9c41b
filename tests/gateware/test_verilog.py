import json
import re

import pytest
from amaranth import Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from tectum.boards import BOARDS
from tectum_gateware.flows.synthesis import synthesise, synthesise_folder
from tectum_gateware.lib.verilog import to_verilog, write_top

RAMP = list(range(300))


class Tables(wiring.Component):
    address: In(9)
    write: In(1)
    total: Out(32)

    def __init__(self, *contents, width=12, writable=True):
        self.contents, self.width, self.writable = contents, width, writable
        super().__init__()

    def elaborate(self, platform):
        m, words = Module(), []
        for init in self.contents:
            m.submodules += (table := memory.Memory(shape=self.width, depth=len(init), init=init))
            read = table.read_port()
            m.d.comb += read.addr.eq(self.address)
            words.append(read.data)
            if self.writable:
                write = table.write_port()
                m.d.comb += [write.addr.eq(self.address), write.en.eq(self.write)]
        m.d.comb += self.total.eq(sum(words))
        return m


def spelled_out(verilog):
    return len(re.findall(r"initial .*\[\d+\] =", verilog))


def test_only_a_large_blank_ram_is_left_to_start_at_zero():
    assert spelled_out(to_verilog(Tables([0] * 300))) == 0
    assert spelled_out(to_verilog(Tables([0] * 300, writable=False))) == 300
    assert spelled_out(to_verilog(Tables([0] * 299 + [16], [0] * 10))) == 310


@pytest.mark.parametrize("width", [12, 32])
def test_large_contents_move_to_files_in_order(tmp_path, width):
    write_top(Tables(RAMP, [1, 2], RAMP[::-1], width=width), tmp_path)
    verilog = (tmp_path / "top.v").read_text()
    files = re.findall(r'\$readmemh\("(.*)", .*, 0, 299\)', verilog)
    stored = [[int(word, 16) for word in (tmp_path / file).read_text().split()] for file in files]
    assert (stored, spelled_out(verilog)) == ([RAMP, RAMP[::-1]], 2)


@pytest.mark.slow
def test_yosys_fills_a_ram_from_a_file_as_it_does_from_the_text(tmp_path):
    def contents():
        cells = json.loads((tmp_path / "top.json").read_text())["modules"]["top"]["cells"]
        (ram,) = (cell for cell in cells.values() if cell["type"] == "DP16KD")
        return ram["parameters"]

    verilog = to_verilog(Tables(RAMP))
    synthesise(verilog, BOARDS["ulx3s"].family, tmp_path)
    from_file = contents()
    (tmp_path / "top.v").write_text(verilog)
    synthesise_folder(tmp_path, BOARDS["ulx3s"].family)
    assert contents() == from_file
    assert "1" in from_file["INITVAL_01"]
