"""Spelling the widths out changes no value, and leaves Verilator's lint nothing to say."""

import itertools
import operator

import numpy as np
import pytest
from amaranth import Cat, Const, Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.errors import TectumError
from tectum_gateware.cores.widths import explicit
from tectum_gateware.lib.verilog import to_verilog
from tectum_sim.simulators.batch import BatchModel
from tectum_sim.simulators.verilator import find_tools, run_program

BINARY = ("add", "sub", "eq", "ne", "lt", "le", "gt", "ge")


class Operators(wiring.Component):
    """Each operator on each kind of operand that Yosys writes."""

    a: In(5)
    b: In(signed(3))
    c: In(1)
    o: Out(4096)

    def elaborate(self, platform):
        m, a, b, c = Module(), self.a, self.b, self.c
        operands = [a, b, c.as_signed(), a[1:4].as_signed(), Cat(c, a[3]), Cat(a, c).as_signed()]
        operands += [Const(0), Const(-2), Const(31)]
        pairs = list(itertools.product(operands[:6], operands))
        values = [getattr(operator, name)(*pair) for name in BINARY for pair in pairs]
        values += [-x for x in operands] + [x == 0 for x in operands] + [3 - a]
        values += [
            shift(x, a[:2]) for shift in (operator.lshift, operator.rshift) for x in operands
        ]
        chosen = Signal(2)
        with m.Switch(a[:2]), m.Case(1):
            m.d.sync += chosen.eq(b)
        m.d.comb += self.o.eq(Cat(chosen, a.bit_select(b[:2], 2), a.bit_select(c, 1), *values))
        return m


def lint(verilog, folder):
    (folder / "top.v").write_text(verilog)
    run_program([find_tools().verilator, "--lint-only", "top.v"], folder)


def test_every_value_stays_the_same_and_the_lint_falls_silent(tmp_path):
    verilog = to_verilog(Operators())
    with pytest.raises(TectumError, match="warning"):
        lint(verilog, tmp_path)
    lint(explicit(verilog), tmp_path)
    models = [BatchModel.of(text) for text in (verilog, explicit(verilog))]
    for inputs in np.ndindex(32, 8, 2):
        for model in models:
            model["a"], model["b"], model["c"] = inputs
            model.tick()
        assert models[0]["o"] == models[1]["o"] != 0


def test_a_real_fault_is_still_found(tmp_path):
    cut = to_verilog(Operators()).replace("endmodule", "  wire [1:0] cut = a + a;\nendmodule")
    with pytest.raises(TectumError, match="WIDTHTRUNC"):
        lint(explicit(cut), tmp_path)
