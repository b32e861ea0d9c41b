import numba
import numpy as np
import pytest
from amaranth import ClockSignal, Instance, Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.lib.verilog import to_verilog
from tectum_sim.simulators.batch import BatchModel, tick


class Probe(wiring.Component):
    """A register, a wide path with no register, a memory with contents, and a DSP48E1."""

    def __init__(self):
        inputs = {"a": In(7), "wide_i": In(100)}
        outputs = {"total": Out(40), "wide_o": Out(100), "word": Out(8), "product": Out(48)}
        super().__init__(inputs | outputs)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.total.eq(self.total + self.a)
        m.d.comb += self.wide_o.eq(~self.wide_i)
        m.submodules.table = table = memory.Memory(shape=8, depth=128, init=[0, 5, 0, 9])
        port = table.read_port()
        m.d.comb += [port.addr.eq(self.a), self.word.eq(port.data)]
        registers = ("A", "B", "ACASC", "BCASC", "M", "P", "OPMODE")
        m.submodules.dsp = Instance(
            "DSP48E1",
            **{f"p_{name}REG": 0 for name in registers},
            i_CLK=ClockSignal(),
            i_A=self.a,
            i_B=3,
            i_OPMODE=0b101,
            o_P=self.product,
        )
        return m


@pytest.fixture(scope="module")
def verilog():
    return to_verilog(Probe())


def test_outputs_are_those_before_the_edge_and_inputs_are_masked(verilog):
    model = BatchModel.of(verilog)
    model["a"] = 0x83
    model.tick()
    assert (model["total"], model["word"], model["product"]) == (0, 0, 9)
    model.tick()
    assert (model["total"], model["word"]) == (3, 9)
    model.reset()
    model.tick()
    assert model["total"] == 0


def test_wide_ports(verilog):
    model = BatchModel.of(verilog)
    model["wide_i"] = value = 0xA_12345678_9ABCDEF0_0FEDCBA9
    model.tick()
    assert model["wide_o"] == value ^ (1 << 100) - 1


def test_a_compiled_loop_drives_one_model_and_leaves_another_alone(verilog):
    @numba.njit
    def feed(ports, slot, values):
        for value in values:
            ports[slot] = value
            tick(ports)

    model, other = BatchModel.of(verilog), BatchModel.of(verilog)
    before = model.cycles
    feed(model.ports, model.index["a"], np.arange(101, dtype=np.uint64))
    other.tick()
    assert (model["total"], model.cycles - before, other["total"]) == (sum(range(100)), 101, 0)


def test_a_known_key_is_not_elaborated_again(verilog):
    BatchModel.cached(verilog, lambda: verilog)
    assert "total" in BatchModel.cached(verilog, lambda: pytest.fail("elaborated again")).index


def test_verilog_names_no_path(verilog):
    assert ".py" not in verilog
