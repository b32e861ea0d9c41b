"""The rules for a Xilinx netlist, and the passes that bring one within them."""

import copy
from itertools import count
from random import Random

import pytest

from tectum_gateware.flows.netlist.cells import LUTS, Netlist
from tectum_gateware.flows.netlist.copies import copy_busy_drivers
from tectum_gateware.flows.netlist.rules import RULES_BY_MHZ, broken_rules
from tectum_gateware.flows.netlist.shift_registers import end_in_flip_flops
from tectum_gateware.flows.netlist.shortcuts import shorten_paths

CLOCK, INPUTS = 2, list(range(3, 11))
REGISTERED = dict.fromkeys(("AREG", "BREG", "MREG", "PREG"), "1")


class Design:
    """A module of Yosys's JSON. `add` gives the net of the new cell's one output."""

    def __init__(self):
        ports = {"i": {"direction": "input", "bits": [CLOCK, *INPUTS]}}
        self.module = {"cells": {}, "ports": ports, "netnames": {}}
        self.nets = count(100)

    def add(self, kind, output, parameters=(), **inputs):
        net = next(self.nets)
        pins = {pin: bits if isinstance(bits, list) else [bits] for pin, bits in inputs.items()}
        self.module["netnames"][f"n{net}"] = {"bits": [net]}
        self.module["cells"][f"c{net}"] = {
            "type": kind,
            "parameters": dict(parameters),
            "connections": pins | {output: [net]},
            "port_directions": dict.fromkeys(pins, "input") | {output: "output"},
        }
        return net

    def lut(self, *inputs, table=1):
        pins = {f"I{place}": net for place, net in enumerate(inputs)}
        return self.add(f"LUT{len(pins)}", "O", {"INIT": f"{table:0{1 << len(pins)}b}"}, **pins)

    def luts(self, number, net=INPUTS[0]):
        for _ in range(number):
            net = self.lut(net)
        return net

    def flip_flop(self, net):
        return self.add("FDRE", "Q", {"INIT": "0"}, C=CLOCK, D=net, CE="1", R="0")

    def carries(self, number, net):
        net = self.add("CARRY4", "CO", S=net)
        for _ in range(number - 1):
            net = self.add("CARRY4", "CO", CI=net)
        return net

    def loaded(self, number):
        net = self.flip_flop(INPUTS[0])
        for _ in range(number - 1):
            self.flip_flop(net)
        return net

    def ram(self, register):
        return self.add("RAMB36E1", "DOBDO", {"DOB_REG": register})

    def dsp(self, c="0", **changes):
        return self.add("DSP48E1", "P", REGISTERED | {"CREG": "1"} | changes, C=c)

    def shift_register(self, output, address="11111"):
        pins = {"CLK": CLOCK, "CE": "1", "D": INPUTS[0], "A": list(address[::-1])}
        return self.add("SRLC32E", output, {"INIT": "1" + "0" * 31}, **pins)

    def faults(self, mhz=167):
        return [line.split(": ")[1] for line in broken_rules(self.module, RULES_BY_MHZ[mhz])]


@pytest.mark.parametrize(
    ("mhz", "make", "most", "fault"),
    [
        (167, lambda d, n: d.luts(n), 4, "5 LUTs in a row"),
        (200, lambda d, n: d.add("MUXF7", "O", I0=d.luts(n)), 3, "4 LUTs in a row"),
        (167, lambda d, n: d.add("RAM64M", "DOA", ADDRA=d.luts(n)), 3, "5 LUTs in a row"),
        (167, lambda d, n: d.carries(1, d.luts(n)), 2, "3 LUTs before a carry"),
        (200, lambda d, n: d.carries(1, d.luts(n)), 1, "2 LUTs before a carry"),
        (167, lambda d, n: d.carries(n, INPUTS[0]), 8, "a carry through more than 32"),
        (167, lambda d, n: d.loaded(n), 128, "129 loads"),
        (200, lambda d, n: d.loaded(n), 64, "65 loads"),
        (167, lambda d, n: d.luts(n, d.ram("0")), 1, "2 LUTs after a block RAM"),
        (200, lambda d, n: d.ram(str(1 - n)), 0, "0 LUTs after a block RAM"),
        (167, lambda d, n: d.luts(n, d.add("PS7", "RVALID")), 0, "a LUT between the PS7"),
        (167, lambda d, n: d.add("PS7", "RVALID", RREADY=d.luts(n)), 0, "a LUT between the PS7"),
        (167, lambda d, n: d.shift_register(["Q", "Q31"][n]), 0, "a shift register's Q31"),
        (167, lambda d, n: d.dsp(MREG=str(1 - n)), 0, "a DSP without its MREG"),
        (167, lambda d, n: d.dsp(d.dsp() if n else INPUTS[0]), 0, "a sum that passes"),
    ],
)
def test_each_rule_allows_its_limit_and_no_more(mhz, make, most, fault):
    within, beyond = Design(), Design()
    within.flip_flop(make(within, most))
    beyond.flip_flop(make(beyond, most + 1))
    assert within.faults(mhz) == []
    (found,) = beyond.faults(mhz)
    assert found.startswith(fault)


def truth(module):
    """For each flip-flop, what it takes at every value of the inputs."""
    netlist = Netlist(module)

    def value(net, known):
        if net not in known:
            cell = netlist.cells[netlist.drivers[net].cell]
            pins = cell["connections"]
            row = sum(value(pins[f"I{k}"][0], known) << k for k in range(len(pins) - 1))
            known[net] = int(cell["parameters"]["INIT"][::-1][row])
        return known[net]

    rows = [{net: row >> k & 1 for k, net in enumerate(INPUTS)} for row in range(1 << len(INPUTS))]
    ends = netlist.of_types({"FDRE"})
    return {name: [value(x["connections"]["D"][0], row) for row in rows] for name, x in ends}


@pytest.mark.parametrize("seed", range(5))
def test_merged_luts_keep_the_rules_and_their_function(seed):
    design, random, nets = Design(), Random(seed), list(INPUTS)
    for _ in range(24):
        nets.append(design.lut(*random.sample(nets[-8:], 3), table=random.getrandbits(8)))
    for net in nets[-6:]:
        design.flip_flop(net)
    before = truth(design.module)
    assert design.faults()
    shorten_paths(design.module)
    assert design.faults() == [] and truth(design.module) == before
    netlist = Netlist(design.module)
    assert all(netlist.loads[x["connections"]["O"][0]] for _, x in netlist.of_types(LUTS))


def test_short_paths_are_left_alone():
    design = Design()
    design.flip_flop(design.luts(1, design.carries(1, design.luts(1))))
    before = copy.deepcopy(design.module)
    shorten_paths(design.module)
    assert design.module == before


def test_copies_share_the_loads_and_change_no_function():
    design = Design()
    busy = design.lut(design.lut(*INPUTS[:2], table=6), INPUTS[2], table=8)
    for _ in range(40):
        design.flip_flop(busy)
    before = truth(design.module)
    copy_busy_drivers(design.module, 8)
    netlist = Netlist(design.module)
    assert max(len(netlist.loads[net]) for net in netlist.drivers) <= 8
    assert truth(design.module) == before


@pytest.mark.parametrize(
    ("output", "address", "stages", "start"), [("Q31", "00011", 32, "1"), ("Q", "00110", 7, "0")]
)
def test_a_shift_register_gives_its_last_stage_to_a_flip_flop(output, address, stages, start):
    design = Design()
    net = design.shift_register(output, address)
    design.flip_flop(net)
    end_in_flip_flops(design.module)
    netlist = Netlist(design.module)
    last, shifter = netlist.cells[netlist.drivers[net].cell], netlist.cells[f"c{net}"]
    assert (last["type"], last["parameters"]["INIT"]) == ("FDRE", start)
    assert last["connections"]["D"] == shifter["connections"]["Q"]
    assert int("".join(shifter["connections"]["A"][::-1]), 2) + 2 == stages
    assert design.faults() == []


def test_the_flip_flop_that_yosys_puts_after_16_stages_stays():
    design = Design()
    shifted = design.shift_register("Q", "01111")
    last = design.flip_flop(shifted)
    design.flip_flop(last)
    cells = design.module["cells"]
    cells[f"c{shifted}_last"] = cells.pop(f"c{last}")
    end_in_flip_flops(design.module)
    assert design.faults() == []
    del cells[f"c{shifted}_last"]
    assert design.faults() == ["no driver"]
