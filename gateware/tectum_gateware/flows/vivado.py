"""Vivado's flow, from the Verilog."""

from tectum_gateware.flows.constraints import vivado_xdc
from tectum_gateware.flows.fpga_manager import VIVADO_SLACK, Xc7Toolchain
from tectum_gateware.flows.timing import SLOWEST_MHZ
from tectum_gateware.flows.toolchain import BITSTREAM

_TCL = """\
read_verilog top.v
read_xdc top.xdc
synth_design -top top -part {part}
if {{[llength [get_clocks]] == 0}} {{error "The clock constraint of top.xdc found no net."}}
read_xdc vivado.xdc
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
if {{$setup < {least_slack_ns:.3f} || $hold < 0}} {{error "Timing is missed: see timing.rpt."}}
write_bitstream -force {bitstream}
"""


class Vivado(Xc7Toolchain):
    name = "Vivado"
    programs = ("vivado",)
    timing_file = VIVADO_SLACK
    by_products = ("utilization.rpt", "timing.rpt")

    def files(self) -> dict[str, str]:
        tcl = _TCL.format(
            part=self.board.part,
            timing_file=self.timing_file,
            bitstream=BITSTREAM,
            least_slack_ns=1000 / self.goal_mhz - 1000 / SLOWEST_MHZ if self.is_zynq else 0,
        )
        timing = vivado_xdc(self.pinout, self.goal_mhz)
        return super().files() | {"vivado.tcl": tcl, "vivado.xdc": timing}

    def commands(self) -> list[str]:
        return ["vivado -mode batch -nojournal -nolog -source vivado.tcl", *self.last_words()]
