"""A core for users' own designs."""

import textwrap

from amaranth import ClockDomain, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from tectum.events.fpga.layouts import INPUT, REPORT_PARTS, RESULT
from tectum.hardware.layout import Layout
from tectum.hardware.registers import core_registers
from tectum_gateware.cores.core import Core
from tectum_gateware.lib.verilog import to_verilog

MODULE = "tectum_core"
_ABOUT = {
    "events": """event engine (PCA-RECT), with a model's ROMs as its initial contents.
Each word on s_axis gives a result on m_axis, in order, and now and then a report follows one.
An input with `tick` set only tells the time. A fate is 0 kept, 1 filtered, 2 dropped or 3 tick.""",
    "video": """ConvNet accelerator, which runs any network that was exported for its board.
It fetches the program, weights and chips, and stores results, through m_axi. A word of memory is
eight bytes, the first in bits 7:0. Put program.mem at `work_address`, and weights.mem straight
after it. `memory` in manifest.json says where the rest lies. Set the addresses and `chips`, write
`start`, and wait for `ready`.""",
}
_LAYOUTS: dict[str, dict[str, Layout]] = {
    "events": {"An input, on s_axis:": INPUT, "A result, on m_axis:": RESULT}
    | {f"Part {part} of a report, on m_axis:": each for part, each in enumerate(REPORT_PARTS)},
    "video": {},
}


class Standalone(wiring.Component):
    """A core's AXI ports, with the clock and the active-low reset that Vivado expects of them.

    `aclk` and `aresetn` drive the core's clock domain. It adds no register.
    """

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
    """The core's Verilog, under a comment that is all a user needs to wire it up."""
    design = Standalone(core)
    lines = [f"{MODULE}: Tectum's {_ABOUT[core.engine]}", "", "Ports (aresetn is active low):"]
    for path, member, value in design.signature.flatten(design):
        way = "input " if member.flow == In else "output"
        lines.append(f"  {way} {len(Value.cast(value)):2} {'_'.join(map(str, path))}")
    for title, layout in _LAYOUTS[core.engine].items():
        fields = (
            f"{name} [{low + width - 1}:{low}]" for name, (low, width) in layout.describe().items()
        )
        lines += [
            "",
            title,
            *textwrap.wrap(", ".join(fields), 90, initial_indent="  ", subsequent_indent="  "),
        ]
    lines += ["", "Registers on s_axi. One of over 32 bits has two addresses, the low word first:"]
    for each in core_registers(core.engine, core.params.shape(), core.params.capacity()):
        lines.append(
            f"  {each.address:#05x} {each.name} ({each.access}, {each.bits} bits). {each.about}"
        )
    comment = "".join(f"// {line}".rstrip() + "\n" for line in "\n".join(lines).splitlines())
    return comment + to_verilog(design, MODULE, separator="_")
