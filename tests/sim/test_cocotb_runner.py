"""The runner and the stream ends. This file is its own bench."""

from pathlib import Path

import cocotb
import pytest
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.lib.verilog import to_verilog
from tectum_sim.benches.runner import BenchFailed, bench_arguments, run_bench
from tectum_sim.benches.streams import StreamSink, StreamSource, start

pytestmark = pytest.mark.cocotb


class Stage(wiring.Component):
    """One register stage, which overwrites a stalled word while `faulty` is set."""

    def __init__(self):
        words = stream.Signature(8)
        super().__init__({"i": In(words), "o": Out(words), "faulty": In(1)})

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.i.ready.eq(self.o.ready | ~self.o.valid | self.faulty)
        with m.If(self.i.ready):
            m.d.sync += [self.o.valid.eq(self.i.valid), self.o.payload.eq(self.i.payload)]
        return m


@cocotb.test()
async def flows(dut):
    await start(dut)
    source, sink = StreamSource(dut, "i"), StreamSink(dut, "o")
    await source.send(range(20))
    assert await sink.receive(20) == list(range(20))
    assert sink.cycles == [source.cycles[0] + 1 + k for k in range(20)]


@cocotb.test()
async def stalls(dut):
    await start(dut)
    dut.faulty.value = bench_arguments()["faulty"]
    source, sink = StreamSource(dut, "i", 0.3, seed=1), StreamSink(dut, "o", 0.3, seed=2)
    await source.send(range(100))
    assert await sink.receive(100) == list(range(100))
    assert sink.cycles[-1] - sink.cycles[0] > 140


@pytest.fixture(scope="module")
def stage():
    return to_verilog(Stage())


def test_a_sound_design_passes(stage):
    assert run_bench(stage, Path(__file__), {"faulty": 0}) == 2


def test_a_stalled_word_that_changes_fails(stage):
    with pytest.raises(BenchFailed, match=r"(?s)stalls failed.*o changed a stalled word"):
        run_bench(stage, Path(__file__), {"faulty": 1}, tests=["stalls"])


def test_a_run_with_no_test_fails(stage):
    with pytest.raises(BenchFailed, match="no test ran"):
        run_bench(stage, "tectum.errors")
