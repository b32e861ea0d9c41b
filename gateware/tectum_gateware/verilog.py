"""The Verilog of a component: one text for the simulators and for synthesis."""

import re
from typing import Any

_BANNER = re.compile(r"\A/\*.*\*/\s*")
_INITIAL_BLOCK = re.compile(r"^  initial begin\n((?:    .*;\n)*)  end\n", re.MULTILINE)


def to_verilog(design: Any, name: str = "top", separator: str = "__") -> str:
    """A component's Verilog, with no path of this machine in it. Verilog text passes through.

    The ports are `clk`, `rst` and the signature's members, with `separator` between levels.
    """
    if isinstance(design, str):
        return design
    # Imported here, so that a simulator found in the cache starts without Amaranth.
    from amaranth import Value
    from amaranth.back import verilog
    from amaranth.hdl._ir import PortDirection
    from amaranth.lib.wiring import In

    ports = {
        separator.join(map(str, path)): (
            Value.cast(value),
            PortDirection.Input if member.flow == In else PortDirection.Output,
        )
        for path, member, value in design.signature.flatten(design)
    }
    text = verilog.convert(design, name, ports=ports, emit_src=False, strip_internal_attrs=True)
    # Yosys reads one long `initial` block in quadratic time, so each memory word gets its own.
    text = _INITIAL_BLOCK.sub(lambda block: block[1].replace("    ", "  initial "), text)
    return _BANNER.sub("", text)
