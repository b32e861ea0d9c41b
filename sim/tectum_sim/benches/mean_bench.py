"""The cocotb bench of the mean. Its arguments are `Trace.reporting()` and the latency."""

from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge

from tectum_sim.benches.runner import bench_arguments
from tectum_sim.benches.streams import StreamSink, StreamSource, cycle, reset, start


@cocotb.test()
async def on_the_predicted_clock(dut: Any) -> None:
    causes, moments, words, latency = bench_arguments()
    await start(dut)
    began, source, sink = cycle(), StreamSource(dut, "cause"), StreamSink(dut, "o")
    cocotb.start_soon(StreamSource(dut, "moments").send(moments))
    await source.send(causes)
    await RisingEdge(dut.clk)
    assert sink.words == words
    offered = [cycle + 1 for cycle in (began, *source.cycles[:-1])]
    assert sink.cycles == [first + latency + part for first in offered for part in range(3)]


@cocotb.test()
async def under_stalls_and_a_reset(dut: Any) -> None:
    causes, moments, words, latency = bench_arguments()
    await start(dut)
    dut.cause__valid.value = dut.moments__valid.value = 1
    await ClockCycles(dut.clk, latency // 2)
    dut.cause__valid.value = dut.moments__valid.value = 0
    await reset(dut)
    sink = StreamSink(dut, "o", 0.6, seed=1)
    cocotb.start_soon(StreamSource(dut, "moments", 0.98, seed=2).send(moments))
    await StreamSource(dut, "cause", 0.9, seed=3).send(causes)
    assert await sink.receive(len(words)) == words
