"""A Zynq project's netlist, with the firmware's own link in the place of the processor."""

import json
from pathlib import Path

from tectum.hardware.registers import ZYNQ_MEMORY
from tectum_firmware.links.zynq import ZynqLink
from tectum_gateware.lib.axi import Axi, ZynqGp
from tectum_sim.links.buses import Buses
from tectum_sim.links.simulated import SimulatedTime
from tectum_sim.netlist.writer import netlist_verilog
from tectum_sim.simulators.batch import BatchModel

_BUSES = {"gp": ("MAXIGP0", ZynqGp), "hp": ("SAXIHP0", Axi)}


class NetlistLink(SimulatedTime, ZynqLink):
    """Runs the `top.json` of `project`, cell by cell, just as a router gets it."""

    def __init__(self, project: Path) -> None:
        top = json.loads((project / "top.json").read_bytes())["modules"]["top"]
        (name,) = (name for name, cell in top["cells"].items() if cell["type"] == "PS7")
        processor = top["cells"].pop(name)
        pins, ports = processor["connections"], top["ports"]
        ports["clk"] = {"direction": "input", "bits": pins["FCLKCLK"][:1]}
        ports["rst"] = {"direction": "input", "bits": pins["FCLKCLK"][1:2]}  # It leads nowhere.
        for bus, (prefix, signature) in _BUSES.items():
            for member in signature.members:
                pin = prefix + member.upper()
                way = "input" if processor["port_directions"][pin] == "output" else "output"
                ports[f"{bus}__{member}"] = {"direction": way, "bits": pins[pin]}
        # A netlist takes far longer to compile than to run.
        model = BatchModel.of(netlist_verilog(top), optimise="-O0")
        address, size = ZYNQ_MEMORY
        self.buses = Buses(model, "gp", "hp", memory_address=address, memory_bytes=size)
        if "aer_req_n" in ports:
            model["aer_req_n"] = 1
        super().__init__(self.buses, self.buses.memory, address)
