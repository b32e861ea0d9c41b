"""Vivado's flow for the Zynq-7020, from the Verilog."""

from pathlib import Path

from tectum_gateware.flows.fpga_manager import ZynqToolchain
from tectum_gateware.flows.timing import Timing
from tectum_gateware.flows.toolchain import BITSTREAM

_TCL = """\
read_verilog top.v
read_xdc top.xdc
synth_design -top top -part {part}
if {{[llength [get_clocks]] == 0}} {{error "The clock constraint of top.xdc found no net."}}
opt_design
place_design
phys_opt_design
route_design
report_utilization -file utilization.rpt
report_timing_summary -file timing.rpt
set setup [get_property SLACK [get_timing_paths -setup]]
set hold [get_property SLACK [get_timing_paths -hold]]
set slack_file [open {timing_file} w]
puts $slack_file "$setup $hold"
close $slack_file
if {{$setup < 0 || $hold < 0}} {{error "Timing is missed: see timing.rpt."}}
write_bitstream -force {bitstream}
"""


class Vivado(ZynqToolchain):
    name = "Vivado"
    programs = ("vivado",)
    timing_file = "slack.txt"
    by_products = ("utilization.rpt", "timing.rpt")

    def files(self) -> dict[str, str]:
        tcl = _TCL.format(part=self.board.part, timing_file=self.timing_file, bitstream=BITSTREAM)
        return super().files() | {"vivado.tcl": tcl}

    def commands(self) -> list[str]:
        return ["vivado -mode batch -nojournal -nolog -source vivado.tcl"]

    def timing(self, folder: Path) -> Timing:
        setup_ns, hold_ns = map(float, (folder / self.timing_file).read_text().split())
        return Timing(1000 / (1000 / self.mhz - setup_ns), min(setup_ns, hold_ns) >= 0)
