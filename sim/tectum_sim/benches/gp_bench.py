"""The Zynq system's GP port, with cocotbext-axi as the processor."""

import random
from typing import Any

import cocotb
from cocotbext.axi import AxiBus, AxiMaster
from cocotbext.axi.axi_channels import AxiARSource, AxiAWSource

from tectum.hardware.registers import CORE, LOADING, ZYNQ_REGISTERS
from tectum_sim.benches.streams import stall, start


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def words_and_bursts_under_stalls(dut: Any) -> None:
    """The core must show in `clocks` how often `load_data` was written."""
    await start(dut)
    # cocotbext-axi knows only AXI4, whose lengths have 8 bits.
    AxiAWSource._signal_widths["awlen"] = AxiARSource._signal_widths["arlen"] = len(dut.gp_awlen)
    host = AxiMaster(AxiBus.from_prefix(dut, "gp"), dut.clk, dut.rst, max_burst_len=16)
    stall(host)
    at = {register.name: ZYNQ_REGISTERS[0] + register.address for register in CORE + LOADING}
    for count in range(1, 20):
        words = random.choice([1, 2, 16])
        await host.write(at["load_data"] - 4 * (words > 1), bytes(4 * words), awid=count * 200)
        block = await host.read(at["clocks"] - 4 * (words > 1), 4 * words, arid=4095 - count)
        assert int.from_bytes(block.data, "little") == count << 32 * (words > 1)
