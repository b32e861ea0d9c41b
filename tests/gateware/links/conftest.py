import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.hardware.registers import CORE, LOADING
from tectum_gateware.lib.axi import Axi, AxiLite
from tectum_gateware.lib.register_file import RegisterFile


class CountingCore(wiring.Component):
    """Stands in for an engine. `clocks` counts the writes to `load_data`."""

    s_axi: In(AxiLite)
    m_axi: Out(Axi)
    clock_hz = 125_000_000

    def elaborate(self, platform):
        m = Module()
        m.submodules.file = file = RegisterFile(CORE + LOADING)
        wiring.connect(m, wiring.flipped(self.s_axi), file.s_axi)
        m.d.sync += file.clocks.eq(file.clocks + file.load_data.valid)
        return m


@pytest.fixture
def counting_core():
    return CountingCore()
