"""Ends each of Xilinx's shift-register LUTs in a flip-flop, as Vivado does and Yosys does not.

The LUT's own output is three times as slow. And nextpnr cannot route its cascade output, `Q31`.
"""

from typing import Any

from tectum_gateware.flows.netlist.cells import SHIFT_REGISTERS, Cell, Netlist


def end_in_flip_flops(module: dict[str, Any]) -> None:
    """Each shift register of a fixed length gives up its last stage."""
    netlist = Netlist(module)
    for name, cell in netlist.of_types(SHIFT_REGISTERS):
        pins = cell["connections"]
        is_long = cell["type"] == "SRLC32E"
        address = pins["A"] if is_long else [pins[f"A{bit}"][0] for bit in range(4)]
        used = [
            port for port in ("Q", "Q15", "Q31") if port in pins and netlist.loads[pins[port][0]]
        ]
        if len(used) != 1 or (used == ["Q"] and not set(address) <= {"0", "1"}):
            continue
        last = int("".join(address[::-1]), 2) if used == ["Q"] else int(used[0][1:])
        if not last:
            continue
        output, earlier = pins[used[0]], list(f"{last - 1:0{len(address)}b}"[::-1])
        for port in "Q15", "Q31":
            pins.pop(port, None)
            cell["port_directions"].pop(port, None)
        pins |= {"A": earlier} if is_long else {f"A{bit}": [x] for bit, x in enumerate(earlier)}
        pins["Q"], cell["port_directions"]["Q"] = [netlist.new_net(output[0])], "output"
        start = cell["parameters"]["INIT"][::-1][last]
        # Named by its net: Yosys has cells of its own whose names end in `_last`.
        netlist.cells[f"{name}_end{output[0]}"] = _flip_flop(
            start, C=pins["CLK"], CE=pins["CE"], D=pins["Q"], Q=output
        )


def _flip_flop(start: str, **pins: Any) -> Cell:
    connections = {port: list(bits) for port, bits in pins.items()} | {"R": ["0"]}
    return {
        "hide_name": 1,
        "type": "FDRE",
        "parameters": {"INIT": start},
        "attributes": {},
        "port_directions": {port: "output" if port == "Q" else "input" for port in connections},
        "connections": connections,
    }
