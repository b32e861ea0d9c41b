"""Copies each flip-flop and LUT that has too many loads.

Copies in the source would not last: Yosys merges registers that hold the same.
"""

import copy
from typing import Any

from tectum.files.folders import natural_key
from tectum.integers import divide_up
from tectum_gateware.flows.netlist.cells import FLIP_FLOPS, LUTS, Netlist, Pin, pins_of

# So far on from a load, a net has a name from the source.
_NAMED_WITHIN = 6


def copy_busy_drivers(module: dict[str, Any], most_loads: int) -> None:
    """The copies load their own inputs, so this goes on until no such driver is left."""
    while True:
        netlist = Netlist(module)
        busy = [
            (bit, pin)
            for bit, pin in netlist.drivers.items()
            if len(netlist.loads[bit]) > most_loads and netlist.type_of(pin) in LUTS | FLIP_FLOPS
        ]
        if not busy:
            return
        for bit, driver in busy:
            # Loads whose names are alike lie near each other.
            loads = sorted(
                (x for x in netlist.loads[bit] if x.cell),
                key=lambda x: natural_key(_whereabouts(netlist, x)),
            )
            # Half the limit leaves room for the copies of other drivers, and keeps the wires short.
            size = divide_up(len(loads), divide_up(2 * len(loads), most_loads))
            for first in range(size, len(loads), size):
                twin, net = copy.deepcopy(netlist.cells[driver.cell]), netlist.new_net(bit)
                twin["connections"][driver.port] = [net]
                netlist.cells[f"{driver.cell}_copy{net}"] = twin
                for load in loads[first : first + size]:
                    netlist.cells[load.cell]["connections"][load.port][load.place] = net


def _whereabouts(netlist: Netlist, pin: Pin) -> str:
    """The name of the first net after `pin` that has one from the source."""
    for _ in range(_NAMED_WITHIN):
        outputs = pins_of(netlist.cells[pin.cell], outputs=True) if pin.cell else ()
        bit = next((bit for *_, bit in outputs if netlist.loads[bit]), None)
        if bit is None:
            break
        if "$" not in (name := netlist.names.get(bit, "$")):
            return name
        pin = netlist.loads[bit][0]
    return pin.cell
