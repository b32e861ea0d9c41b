"""The Verilog of a component: one text for the simulators and for synthesis."""

import itertools
import re
from pathlib import Path
from typing import Any

_BANNER = re.compile(r"\A/\*.*\*/\s*")
# A memory's contents, and the start of its write port if it has one.
_CONTENTS = re.compile(
    r"^  initial begin\n(?P<words>(?:    (?P<name>\S+ ?)\[\d+\] = .*;\n)+)  end\n"
    r"(?=(?P<written>  always .*\n    if .*\n      (?P=name)\[)?)",
    re.MULTILINE,
)
_SPELLED_OUT = re.compile(r"^(?:  initial (?P<name>\S+ ?)\[\d+\] = .*;\n)+", re.MULTILINE)
_MODULE = re.compile(r"^(?P<head>module .*?;\n)(?P<body>.*?^endmodule)", re.MULTILINE | re.DOTALL)
_YOSYS_WAKING = re.compile(r"^ +(?:reg |if \()\\\$auto\$verilog_backend.*\n", re.MULTILINE)
_ONE_LINE_BLOCK = re.compile(r"^  always @\*\n(.*;\n)", re.MULTILINE)
_WAKER = """\
  reg awake;
`ifndef VERILATOR
  initial awake <= 1'b1;
`endif
"""
_WORD = re.compile(r"'([hd])(\w+);")
# Yosys spends half a millisecond and kilobytes on each word that is spelled out.
_FEW_WORDS = 256
_ZEROED = """\
`ifndef SYNTHESIS
  initial begin : zeros_{place}
    integer i;
    for (i = 0; i < {depth}; i = i + 1) {name}[i] = 0;
  end
`endif
"""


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

    from tectum_gateware.lib.synchroniser import MarksSynchronisers

    ports = {
        separator.join(map(str, path)): (
            Value.cast(value),
            PortDirection.Input if member.flow == In else PortDirection.Output,
        )
        for path, member, value in design.signature.flatten(design)
    }
    text = verilog.convert(
        design, name, MarksSynchronisers(), ports=ports, emit_src=False, strip_internal_attrs=True
    )
    return _MODULE.sub(_woken, _BANNER.sub("", _CONTENTS.sub(_contents, text)))


def _woken(module: re.Match[str]) -> str:
    """Make each `always @*` run once at the start. One whose inputs never change would stay X.

    Yosys has most of them watch a register for that, but not the one-line ones, and it sets that
    register too early for SystemVerilog. A non-blocking assignment comes after they all wait.
    Verilator runs them all anyway.
    """
    head, body = module["head"], _YOSYS_WAKING.sub("", module["body"])
    if "always @*" not in body:
        return module[0]
    body = _ONE_LINE_BLOCK.sub(r"  always @* begin\n\1  end\n", body)
    return (
        head + _WAKER + body.replace("always @* begin\n", "always @* begin if (awake) begin end\n")
    )


def _contents(memory: re.Match[str]) -> str:
    lines = memory["words"]
    depth = lines.count("\n")
    if depth > _FEW_WORDS and memory["written"] and not re.search(r"'[hd]0*[^0;]", lines):
        # An FPGA's RAM starts at zero unless told otherwise.
        return _ZEROED.format(place=memory.start(), depth=depth, name=memory["name"])
    # Yosys reads one long `initial` block in quadratic time, so each word gets its own.
    return lines.replace("    ", "  initial ")


def write_top(design: Any, folder: Path) -> None:
    """Write `top.v` for synthesis, with the contents of each large memory in a file beside it."""
    numbers = itertools.count()

    def move_out(memory: re.Match[str]) -> str:
        words = _WORD.findall(memory[0])
        if len(words) <= _FEW_WORDS:
            return memory[0]
        file = f"top_{next(numbers)}.hex"
        digits = (word if base == "h" else f"{int(word):x}" for base, word in words)
        (folder / file).write_text("\n".join(digits) + "\n")
        return f'  initial $readmemh("{file}", {memory["name"]}, 0, {len(words) - 1});\n'

    (folder / "top.v").write_text(_SPELLED_OUT.sub(move_out, to_verilog(design)))
