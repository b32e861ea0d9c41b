"""Moves flip-flops into the output registers of ECP5 multipliers and block RAMs.

Yosys does this for Xilinx's multipliers, and not for Lattice. Without it, a block RAM takes 5.8 ns
of a clock and a multiplier 3.9 ns, before any wire.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

Cell = dict[str, Any]

# A flip-flop that takes its input on every rising edge, and starts at 0.
_PLAIN = {"CEMUX": "1", "CLKMUX": "CLK", "LSRMUX": "LSR", "REGSET": "RESET"}
_LOW: tuple[list[str], ...] = ([], ["0"])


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


def absorb_output_registers(module: dict[str, Any]) -> None:
    """Change a module of Yosys's JSON, wherever each used output feeds just one plain flip-flop."""
    cells = module["cells"]
    loads: dict[int, list[tuple[str | None, str]]] = defaultdict(list)
    for name, cell in cells.items():
        for pin, bits in cell["connections"].items():
            if cell["port_directions"][pin] != "output":
                for bit in bits:
                    loads[bit].append((name, pin))
    for name, port in module["ports"].items():
        for bit in port["bits"]:
            loads[bit].append((None, name))

    def flip_flop(bit: int) -> str | None:
        (name, pin), *others = loads[bit]
        return name if name and pin == "DI" and not others and _is_plain(cells[name]) else None

    for cell in list(cells.values()):
        pins = cell["connections"]
        for register in _registers(cell):
            used = [pin for pin in pins if pin.rstrip("0123456789") in register.outputs]
            followers = {pin: flip_flop(pins[pin][0]) for pin in used if loads[pins[pin][0]]}
            if not followers or None in followers.values():
                continue
            clocks = {cells[name]["connections"]["CLK"][0] for name in followers.values()}
            if len(clocks | set(pins.get(register.clock, []))) > 1:
                continue
            for pin, name in followers.items():
                pins[pin] = cells.pop(name)["connections"]["Q"]
            for pin, bit in (register.ties | {register.clock: clocks.pop()}).items():
                pins[pin], cell["port_directions"][pin] = [bit], "input"
            cell["parameters"] |= register.parameters


def _is_plain(cell: Cell) -> bool:
    return (
        cell["type"] == "TRELLIS_FF"
        and cell["connections"].get("LSR", []) in _LOW
        and all(cell["parameters"].get(name, "").strip() == want for name, want in _PLAIN.items())
    )
