"""Merges LUTs of a Xilinx netlist, so that few lie in a row.

Yosys's mapper shortens only the slowest paths, and on the rest spends the slack on smaller LUTs.
"""

from functools import cache
from typing import Any

from tectum_gateware.flows.netlist.cells import LUTS, Bit, Netlist, is_through, pins_of, takes_a_lut

_MOST_INPUTS = 6
# A path with no more LUTs than this is left alone. Any other gets as near to it as it can.
_GOAL, _GOAL_BEFORE_CARRY = 2, 1
Cut = frozenset[Bit]  # Nets of which one LUT could make a net.


def shorten_paths(module: dict[str, Any]) -> None:
    netlist = Netlist(module)
    planned = _plan(netlist)
    tables = {bit: _table(netlist, bit, inputs) for bit, inputs in planned.items()}
    for bit, inputs in planned.items():
        pins = {f"I{place}": [net] for place, net in enumerate(inputs)} | {"O": [bit]}
        netlist.cells[netlist.drivers[bit].cell] |= {
            "type": f"LUT{len(inputs)}",
            "parameters": {"INIT": f"{tables[bit]:0{1 << len(inputs)}b}"},
            "port_directions": {port: "output" if port == "O" else "input" for port in pins},
            "connections": pins,
        }
    while planned and _remove_unused(Netlist(module)):
        pass


def _plan(netlist: Netlist) -> dict[Bit, list[Bit]]:
    """The new inputs of each LUT that is to change, by its output."""

    def kind(bit: Bit) -> str:
        return netlist.type_of(netlist.drivers.get(bit))

    @cache
    def depth(bit: Bit) -> int:
        return max(map(depth, netlist.sources(bit)), default=0) + takes_a_lut(kind(bit))

    @cache
    def cuts(bit: Bit) -> set[Cut]:
        found: set[Cut] = {frozenset()} if kind(bit) in LUTS else set()
        for source in netlist.sources(bit) if found else ():
            wider = (cut | more for cut in found for more in (frozenset([source]), *cuts(source)))
            found = {cut for cut in wider if len(cut) <= _MOST_INPUTS}
        return found

    @cache
    def least(bit: Bit) -> int:
        """The depth that merging could reach."""
        choices = cuts(bit) or [netlist.sources(bit)]
        return min(max(map(least, cut), default=0) for cut in choices) + takes_a_lut(kind(bit))

    planned: dict[Bit, list[Bit]] = {}
    granted: dict[Bit, int] = {}

    def limit(bit: Bit, luts: int) -> None:
        if depth(bit) <= luts or granted.get(bit, luts + 1) <= luts:
            return
        granted[bit], luts, inputs = luts, max(luts, least(bit)), netlist.sources(bit)
        if kind(bit) in LUTS:
            enough = (sorted(cut) for cut in cuts(bit) if all(least(x) < luts for x in cut))
            planned[bit] = inputs = min(
                enough, key=lambda cut: (sum(depth(x) >= luts for x in cut), len(cut), cut)
            )
        for source in inputs:
            limit(source, luts - takes_a_lut(kind(bit)))

    for cell in netlist.cells.values():
        for port, _, bit in pins_of(cell, outputs=False):
            if cell["type"] == "CARRY4" and port != "CI":
                limit(bit, _GOAL_BEFORE_CARRY)
            elif not is_through(cell["type"], port):
                limit(bit, _GOAL)
    return planned


def _table(netlist: Netlist, output: Bit, inputs: list[Bit]) -> int:
    """The INIT of a LUT that makes `output` of `inputs`."""

    def value(bit: Bit, row: int) -> int:
        if bit in inputs:
            return row >> inputs.index(bit) & 1
        if isinstance(bit, str):
            return int(bit == "1")
        cell = netlist.cells[netlist.drivers[bit].cell]
        nets = (bits[0] for port, bits in sorted(cell["connections"].items()) if port != "O")
        index = sum(value(net, row) << place for place, net in enumerate(nets))
        return int(cell["parameters"].get("INIT", "01"), 2) >> index & 1  # An INV has no INIT.

    return sum(value(output, row) << row for row in range(1 << len(inputs)))


def _remove_unused(netlist: Netlist) -> bool:
    luts = netlist.of_types(LUTS)
    unused = [name for name, cell in luts if not netlist.loads[cell["connections"]["O"][0]]]
    for name in unused:
        del netlist.cells[name]
    return bool(unused)
