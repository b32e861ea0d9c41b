"""The exported core answers from its initial contents. This file is its own bench."""

from pathlib import Path

import cocotb
import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiStreamBus, AxiStreamSink, AxiStreamSource

from tectum_sim.benches.runner import bench_arguments, run_bench


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def passes_its_self_test(dut):
    identity, inputs, expected = bench_arguments()
    Clock(dut.aclk, 8, "ns").start()
    timing = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
    registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), **timing)
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **timing)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **timing)
    dut.aresetn.value = 0
    await ClockCycles(dut.aclk, 4)
    dut.aresetn.value = 1
    assert await registers.read_dword(0) == identity
    await source.send(inputs.tobytes())
    words = np.array([np.frombuffer((await sink.recv()).tdata, "<u8")[0] for _ in expected])
    is_report = words >> 63 == 1
    np.testing.assert_array_equal(words[~is_report], expected[expected >> 63 == 0])
    np.testing.assert_array_equal(words[is_report], expected[expected >> 63 == 1])


@pytest.mark.cocotb
def test_the_exported_core_works_by_its_axi_names(tiny_model, tmp_path):
    from tectum.exporting import export, rom_writes
    from tectum_gateware.cores.core import make_core
    from tectum_gateware.cores.standalone import standalone_verilog

    manifest = export(tiny_model, tmp_path)
    verilog = standalone_verilog(make_core(manifest, rom_writes(tmp_path)))
    stored = np.load(tmp_path / "self_test.npz")
    arguments = manifest["expected"]["identity"], stored["inputs"], stored["expected"]
    as_top = verilog.replace("module tectum_core(", "module top(")
    assert run_bench(as_top, Path(__file__), arguments) == 1
