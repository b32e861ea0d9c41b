import pytest

from tectum_gateware.lib.verilog import to_verilog
from tectum_gateware.links.aer import AerReceiver
from tectum_gateware.links.rings import RingDma
from tectum_gateware.links.systems import SerialSystem, UdpSystem, ZynqSystem
from tectum_sim.benches.runner import run_bench

pytestmark = pytest.mark.cocotb


def test_ethernet(counting_core):
    assert run_bench(UdpSystem(counting_core, 12_288), "tectum_sim.benches.udp_bench") == 3


def test_serial_line(counting_core):
    system = SerialSystem(counting_core, 4096, baud=12_500_000)
    assert run_bench(system, "tectum_sim.benches.serial_bench", 12_500_000) == 2


def test_gp_port(counting_core):
    verilog = to_verilog(ZynqSystem(counting_core), separator="_")
    assert run_bench(verilog, "tectum_sim.benches.gp_bench") == 1


def test_ring_dma():
    assert run_bench(RingDma(), "tectum_sim.benches.rings_bench") == 2


def test_aer_receiver():
    assert run_bench(AerReceiver(100_000_000, depth=16), "tectum_sim.benches.aer_bench") == 4
