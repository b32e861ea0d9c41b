"""A core for users' own designs."""

from amaranth import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from tectum_gateware.cores.core import Core
from tectum_gateware.lib.verilog import to_verilog

MODULE = "tectum_core"


class Standalone(wiring.Component):
    """A core's AXI ports, with the clock and the active-low reset that Vivado expects of them."""

    def __init__(self, core: Core) -> None:
        self.core = core
        self.buses = {name: bus for name, bus in core.signature.members.items() if bus.is_signature}
        super().__init__({"aclk": In(1), "aresetn": In(1), **self.buses})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.submodules.core = self.core
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        for name in self.buses:
            wiring.connect(m, wiring.flipped(getattr(self, name)), getattr(self.core, name))
        return m


def standalone_verilog(core: Core) -> str:
    return to_verilog(Standalone(core), MODULE, separator="_")
