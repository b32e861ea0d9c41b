"""Rules of thumb for a Zynq-7020's netlist, by which it can meet its clock once it is well placed.

They stand in for routing, which no tool that comes with Tectum does for Xilinx parts.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from tectum_gateware.flows.netlist.cells import (
    BLOCK_RAMS,
    Bit,
    Netlist,
    is_through,
    pins_of,
    takes_a_lut,
)

_MOST_CARRY_CELLS = 8


class Rules(NamedTuple):
    """The most that may lie between two registers."""

    luts: int
    luts_before_carry: int
    loads: int
    # None if a block RAM must use its output register.
    luts_after_block_ram: int | None


RULES_BY_MHZ: dict[float, Rules] = {200: Rules(3, 1, 64, None), 167: Rules(4, 2, 128, 1)}


class _Way(NamedTuple):
    """The worst of the ways from registers to a net. -1 stands for no such way."""

    luts: int = 0
    carry_cells: int = 0
    luts_from_processor: int = -1
    luts_from_block_ram: int = -1


def broken_rules(module: dict[str, Any], rules: Rules) -> list[str]:
    """A line for each rule that a net breaks, without repeats for the bits of one signal."""
    netlist = Netlist(module)
    faults = [*_paths(netlist, rules), *_blocks(netlist, rules)]
    clocks = netlist.clocks
    pins = {bit for port in module["ports"].values() for bit in port["bits"]}
    for bit, loads in netlist.loads.items():
        if loads and isinstance(bit, int) and bit not in netlist.drivers and bit not in pins:
            faults.append(f"{netlist.names[bit]}: no driver")
        if (
            len(loads) > rules.loads
            and bit not in clocks
            and netlist.type_of(netlist.drivers.get(bit)) not in ("", "IBUF")
        ):
            faults.append(f"{netlist.names[bit]}: {len(loads)} loads")
    return sorted(set(faults))


def _paths(netlist: Netlist, rules: Rules) -> Iterator[str]:
    @cache
    def way(bit: Bit) -> _Way:
        driver = netlist.drivers.get(bit)
        if not driver:
            return _Way()
        cell = netlist.cells[driver.cell]
        kind = cell["type"]
        if kind == "PS7" or kind in BLOCK_RAMS:
            is_slow = kind != "PS7" and not _is_registered(cell, driver.port)
            return _Way(
                luts_from_processor=0 if kind == "PS7" else -1, luts_from_block_ram=is_slow - 1
            )
        inputs = map(way, netlist.sources(bit))
        luts, carries, *others = map(max, zip(_Way(), *inputs, strict=True))
        is_lut = takes_a_lut(kind)
        return _Way(
            luts + is_lut, carries + (kind == "CARRY4"), *(n + (is_lut and n >= 0) for n in others)
        )

    for cell in netlist.cells.values():
        kind = cell["type"]
        for port, _, bit in pins_of(cell, outputs=False):
            found, faults = way(bit), []
            if kind == "CARRY4" and port != "CI" and found.luts > rules.luts_before_carry:
                faults.append(f"{found.luts} LUTs before a carry chain")
            if not is_through(kind, port):
                faults += _faults(found, rules, kind)
            if faults:
                yield from (f"{_end(netlist, cell)}: {fault}" for fault in faults)


def _faults(found: _Way, rules: Rules, end: str) -> Iterator[str]:
    if found.luts > rules.luts:
        yield f"{found.luts} LUTs in a row"
    if found.carry_cells > _MOST_CARRY_CELLS:
        yield f"a carry through more than {4 * _MOST_CARRY_CELLS} bits"
    if found.luts_from_processor > 0 or (end == "PS7" and found.luts):
        yield "a LUT between the PS7 and a flip-flop"
    most = rules.luts_after_block_ram
    if found.luts_from_block_ram > (-1 if most is None else most):
        yield f"{found.luts_from_block_ram} LUTs after a block RAM without its output register"


def _end(netlist: Netlist, cell: dict[str, Any]) -> str:
    """A name from the source for what a cell makes, or else for what comes of that."""
    for _ in range(12):
        outputs = [bit for *_, bit in pins_of(cell, outputs=True) if netlist.loads[bit]]
        names = [name for bit in outputs if "$" not in (name := netlist.names.get(bit, "$"))]
        if names or not outputs or not netlist.loads[outputs[0]][0].cell:
            break
        cell = netlist.cells[netlist.loads[outputs[0]][0].cell]
    return names[0] if names else cell["type"]


def _is_registered(cell: dict[str, Any], port: str) -> bool:
    return "1" in cell["parameters"][f"DO{'A' if 'A' in port else 'B'}_REG"]


def _blocks(netlist: Netlist, rules: Rules) -> Iterator[str]:
    for _, cell in netlist.of_types({"SRLC32E"}):
        if any(netlist.loads[bit] for bit in cell["connections"].get("Q31", ())):
            yield f"{_end(netlist, cell)}: a shift register's Q31"
    for _, cell in netlist.of_types({"DSP48E1"}):
        pins, parameters = cell["connections"], cell["parameters"]
        adds = any(isinstance(bit, int) for bit in pins["C"])
        for register in "AREG", "BREG", "MREG", "PREG", *(["CREG"] if adds else []):
            if "1" not in parameters[register]:
                yield f"{_end(netlist, cell)}: a DSP without its {register}"
        if any(netlist.type_of(netlist.drivers.get(bit)) == "DSP48E1" for bit in pins["C"]):
            yield f"{_end(netlist, cell)}: a sum that passes between DSPs outside their cascade"
