"""Moves flip-flops into the output registers of block RAMs, and of ECP5 multipliers.

Yosys does this for Xilinx's multipliers alone. Without it, a block RAM takes 5.8 ns of a clock on
an ECP5 and 2.5 ns on a Zynq, and an ECP5's multiplier 3.9 ns, before any wire.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tectum_gateware.flows.netlist.cells import BLOCK_RAMS, Bit, Cell, Netlist

# An ECP5's flip-flop that takes its input on every rising edge, and starts at 0.
_PLAIN = {"CEMUX": "1", "CLKMUX": "CLK", "LSRMUX": "LSR", "REGSET": "RESET"}
_LOW: tuple[list[str], ...] = ([], ["0"])
# For each port of a Xilinx block RAM: its clock, and its output register's enable and reset.
_XILINX_PORTS = {
    "A": ("CLKARDCLK", "REGCEAREGCE", "RSTREGARSTREG"),
    "B": ("CLKBWRCLK", "REGCEB", "RSTREGB"),
}


class _Register(NamedTuple):
    """The outputs that a block's register would cover, and what turns it on."""

    outputs: tuple[str, ...]
    clock: str
    parameters: dict[str, str]
    ties: dict[str, str]


def _registers(cell: Cell) -> Iterator[_Register]:
    if cell["type"] == "MULT18X18D":
        yield _Register(("P",), "CLK0", {"REG_OUTPUT_CLK": "CLK0"}, {"CE0": "1", "RST0": "0"})
    elif cell["type"] == "DP16KD":
        # At 36 bits, port B reads through the outputs of both.
        is_wide = int(cell["parameters"]["DATA_WIDTH_B"], 2) == 36
        for sides in ["AB"] if is_wide else ["A", "B"]:
            port = sides[-1]
            if cell["connections"][f"RST{port}"] in _LOW:
                outputs = tuple(f"DO{side}" for side in sides)
                modes = {f"REGMODE_{side}": "OUTREG" for side in sides}
                yield _Register(outputs, f"CLK{port}", modes, {f"OCE{port}": "1"})
    elif cell["type"] in BLOCK_RAMS:
        # In the simple mode, port A reads through the outputs of both.
        for sides in ["AB"] if cell["parameters"]["RAM_MODE"].strip() == "SDP" else ["A", "B"]:
            clock, enable, reset = _XILINX_PORTS[sides[0]]
            outputs = tuple(name for x in sides for name in (f"DO{x}DO", f"DOP{x}DOP"))
            modes = {f"DO{side}_REG": f"{1:032b}" for side in sides}
            yield _Register(outputs, clock, modes, {enable: "1", reset: "0"})


def absorb_output_registers(module: dict[str, Any]) -> None:
    """Change a module of Yosys's JSON, wherever each used output feeds just one plain flip-flop."""
    netlist = Netlist(module)
    cells = netlist.cells

    def follower(bit: Bit) -> tuple[str, Bit | None]:
        load, *others = netlist.loads[bit]
        is_alone = load.cell and load.port in ("D", "DI") and not others
        return load.cell, _clock_if_plain(cells[load.cell]) if is_alone else None

    for cell in list(cells.values()):
        pins = cell["connections"]
        for register in _registers(cell):
            ports = [port for port in pins if port.rstrip("0123456789") in register.outputs]
            used = ((port, at, bit) for port in ports for at, bit in enumerate(pins[port]))
            followers = {(port, at): follower(bit) for port, at, bit in used if netlist.loads[bit]}
            clocks = {clock for _, clock in followers.values()}
            if (
                not followers
                or None in clocks
                or len(clocks | set(pins.get(register.clock, []))) > 1
            ):
                continue
            for (port, at), (name, _) in followers.items():
                pins[port][at] = cells.pop(name)["connections"]["Q"][0]
            for port, bit in (register.ties | {register.clock: clocks.pop()}).items():
                pins[port], cell["port_directions"][port] = [bit], "input"
            cell["parameters"] |= register.parameters


def _clock_if_plain(cell: Cell) -> Bit | None:
    """Of a flip-flop that takes its input on every rising edge, and starts at 0."""
    pins, parameters = cell["connections"], cell["parameters"]
    if cell["type"] == "FDRE":
        is_plain = (pins["CE"], pins["R"]) == (["1"], ["0"]) and "1" not in "".join(
            parameters.values()
        )
        return pins["C"][0] if is_plain else None
    is_plain = all(parameters.get(name, "").strip() == want for name, want in _PLAIN.items())
    return (
        pins["CLK"][0]
        if cell["type"] == "TRELLIS_FF" and pins.get("LSR", []) in _LOW and is_plain
        else None
    )
