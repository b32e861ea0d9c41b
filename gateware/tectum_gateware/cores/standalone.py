"""A core for users' own designs."""

import textwrap

from amaranth import ClockDomain, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from tectum.events.fpga.layouts import INPUT, REPORT_PARTS, RESULT
from tectum.events.scene.layouts import FRAME_REPORT
from tectum.hardware.layout import Layout
from tectum.hardware.registers import core_registers
from tectum_gateware.cores.core import Core
from tectum_gateware.cores.widths import explicit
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
    "scene": """whole-frame engine for events. It counts the words of s_axis into frames, and runs a
network on each through m_axi. Each word gives a result on m_axis, and each frame a report, once
the network's result is in memory. Put program.mem at `work_address`, and weights.mem straight after
it. tectum_core.md has the rest.""",
}
_STREAMS = {"input": ("An input, on s_axis", INPUT), "result": ("A result, on m_axis", RESULT)}
# Each word by its name in the kit, with a title.
LAYOUTS: dict[str, dict[str, tuple[str, Layout]]] = {
    "events": _STREAMS
    | {
        f"report{part}": (f"Part {part} of a report, on m_axis", layout)
        for part, layout in enumerate(REPORT_PARTS)
    },
    "video": {},
    "scene": _STREAMS | {"report0": ("A frame's report, on m_axis", FRAME_REPORT)},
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


def ports(core: Core) -> list[tuple[str, wiring.Flow, int]]:
    """The name, the direction and the width of each port of the Verilog."""
    found = [("aclk", In, 1), ("aresetn", In, 1)]
    for path, member, value in core.signature.flatten(core):
        if len(path) > 1:
            found.append(("_".join(map(str, path)), member.flow, len(Value.cast(value))))
    return found


def standalone_verilog(core: Core) -> str:
    """The core's Verilog, under a comment that is all a user needs to wire it up."""
    lines = [f"{MODULE}: Tectum's {_ABOUT[core.engine]}", "", "Ports (aresetn is active low):"]
    for name, flow, width in ports(core):
        lines.append(f"  {'input ' if flow == In else 'output'} {width:2} {name}")
    for title, layout in LAYOUTS[core.engine].values():
        fields = (
            f"{name} [{low + width - 1}:{low}]" for name, (low, width) in layout.describe().items()
        )
        lines += [
            "",
            f"{title}:",
            *textwrap.wrap(", ".join(fields), 90, initial_indent="  ", subsequent_indent="  "),
        ]
    lines += ["", "Registers on s_axi. One of over 32 bits has two addresses, the low word first:"]
    for each in core_registers(core.engine, core.params.shape(), core.params.capacity()):
        lines.append(
            f"  {each.address:#05x} {each.name} ({each.access}, {each.bits} bits). {each.about}"
        )
    comment = "".join(f"// {line}".rstrip() + "\n" for line in "\n".join(lines).splitlines())
    return comment + explicit(to_verilog(Standalone(core), MODULE, separator="_"))
