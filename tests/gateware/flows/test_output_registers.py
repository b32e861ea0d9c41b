import copy

import pytest

from tectum_gateware.flows.netlist.output_registers import absorb_output_registers

CLOCK = 2


def cell(kind, inputs, outputs, **parameters):
    return {
        "type": kind,
        "parameters": parameters,
        "connections": {pin: [bit] for pin, bit in (inputs | outputs).items()},
        "port_directions": dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output"),
    }


def flip_flop(bit, pins=None, **changes):
    plain = {"CEMUX": "1 ", "CLKMUX": "CLK", "LSRMUX": "LSR", "REGSET": "RESET"}
    inputs = {"CLK": CLOCK, "DI": bit, "LSR": "0"} | (pins or {})
    return cell("TRELLIS_FF", inputs, {"Q": bit + 100}, **plain | changes)


def multiplier():
    return cell("MULT18X18D", {"A0": 3}, {"P0": 10, "P1": 11, "P2": 12})


def ram(width, reset="0"):
    inputs = {"CLKA": CLOCK, "CLKB": CLOCK, "RSTA": "0", "RSTB": reset}
    return cell("DP16KD", inputs, {"DOA0": 10, "DOB0": 11}, DATA_WIDTH_B=f"{width:032b}")


def absorbed(ports=(), **cells):
    outputs = {"o": {"direction": "output", "bits": list(ports)}}
    module = {"cells": copy.deepcopy(cells), "ports": outputs, "netnames": {}}
    absorb_output_registers(module)
    return module["cells"]


def test_a_multiplier_takes_over_its_flip_flops():
    (block,) = absorbed(block=multiplier(), a=flip_flop(10), b=flip_flop(11)).values()
    assert block["parameters"] == {"REG_OUTPUT_CLK": "CLK0"}
    pins = {"A0": 3, "P0": 110, "P1": 111, "P2": 12, "CLK0": CLOCK, "CE0": "1", "RST0": "0"}
    assert block["connections"] == {pin: [bit] for pin, bit in pins.items()}


@pytest.mark.parametrize(
    "second",
    [
        flip_flop(11, {"CE": 5}, CEMUX="CE"),
        flip_flop(11, {"LSR": 5}),
        flip_flop(11, {"CLK": 5}),
        flip_flop(11, REGSET="SET"),
        flip_flop(11, CLKMUX="INV"),
        cell("LUT4", {"A": 11}, {"Z": 20}),
        cell("LUT4", {"A": 10}, {"Z": 20}),
    ],
)
def test_any_other_load_leaves_the_block_alone(second):
    cells = {"block": multiplier(), "a": flip_flop(10), "b": second}
    assert absorbed(**cells) == cells


def test_a_port_of_the_design_is_a_load():
    cells = {"block": multiplier(), "a": flip_flop(10)}
    assert absorbed([11], **cells) == cells


def test_a_rams_ports_are_independent_unless_they_form_one_wide_port():
    cells = {"a": flip_flop(10), "b": cell("LUT4", {"A": 11}, {"Z": 20})}
    parameters = absorbed(block=ram(18), **cells)["block"]["parameters"]
    assert (parameters["REGMODE_A"], "REGMODE_B" in parameters) == ("OUTREG", False)
    assert "a" in absorbed(block=ram(36), **cells)
    (wide,) = absorbed(block=ram(36), a=flip_flop(10), b=flip_flop(11)).values()
    assert wide["parameters"]["REGMODE_A"] == wide["parameters"]["REGMODE_B"] == "OUTREG"


def test_a_ram_that_resets_its_output_keeps_its_flip_flop():
    assert "b" in absorbed(block=ram(18, reset=5), b=flip_flop(11))


def xilinx_ram(mode):
    inputs = {"CLKARDCLK": CLOCK, "CLKBWRCLK": CLOCK, "REGCEB": "0"}
    return cell("RAMB18E1", inputs, {"DOADO": 10, "DOBDO": 11}, RAM_MODE=mode)


def fdre(bit, init="0", **pins):
    return cell("FDRE", {"C": CLOCK, "D": bit, "CE": "1", "R": "0"} | pins, {"Q": 111}, INIT=init)


def test_a_xilinx_ram_takes_over_plain_flip_flops_only():
    (block,) = absorbed(block=xilinx_ram("TDP"), b=fdre(11)).values()
    assert int(block["parameters"]["DOB_REG"], 2) == 1 and "DOA_REG" not in block["parameters"]
    assert (block["connections"]["DOBDO"], block["connections"]["REGCEB"]) == ([111], ["1"])
    for other in fdre(11, CE=5), fdre(11, R=5), fdre(11, init="1"):
        assert "b" in absorbed(block=xilinx_ram("TDP"), b=other)
    assert "b" in absorbed([10], block=xilinx_ram("SDP"), b=fdre(11))
