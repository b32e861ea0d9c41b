"""The cocotb bench of the whole engine. Its argument is an `EngineCase`."""

from typing import Any, NamedTuple

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge

from tectum.events.fpga.layouts import RESULT
from tectum_sim.benches.runner import bench_arguments
from tectum_sim.benches.streams import StreamSink, StreamSource, start

_IS_REPORT = RESULT.pack(is_report=1)


class Run(NamedTuple):
    """A model's writes, and what it makes of a stream."""

    writes: list[list[int]]
    inputs: list[int]
    results: list[int]
    reports: list[int]
    bank_conflicts: list[bool]  # whether each input waits a clock in the count matrix
    restarts: set[int]  # the inputs that wait for a restart


class EngineCase(NamedTuple):
    built_in: Run  # the engine's initial contents
    other: Run
    latency: int
    class_latency: int


async def _whole(dut: Any, run: Run, source: StreamSource, sink: StreamSink) -> None:
    await source.send(run.inputs)
    await sink.receive(len(run.results) + len(run.reports))
    await ClockCycles(dut.clk, 100)
    results = [word for word in sink.words if not word & _IS_REPORT]
    for index, (word, expected) in enumerate(zip(results, run.results, strict=True)):
        assert word == expected, f"result {index} is {word:#x}, not {expected:#x}"
    assert [word for word in sink.words if word & _IS_REPORT] == run.reports
    places = [place for place, word in enumerate(sink.words) if word & _IS_REPORT]
    assert [place + 2 for place in places[::3]] == places[2::3], "a report's words were parted"


async def _clear(dut: Any, sink: StreamSink) -> None:
    """The consumer stops watching first, for a clear may withdraw a stalled word."""
    sink.stop()
    dut.clear.value = 1
    await RisingEdge(dut.clk)
    dut.clear.value = 0
    await ClockCycles(dut.clk, 3)


@cocotb.test()
async def on_the_predicted_clock(dut: Any) -> None:
    """From initial contents, with no load."""
    case = bench_arguments()
    run = case.built_in
    await start(dut)
    source, sink = StreamSource(dut, "i"), StreamSink(dut, "o")
    await _whole(dut, run, source, sink)
    assert int(dut.latency_cycles.value) == case.class_latency

    # A result comes as soon as the latency and the bank conflicts allow, and the output is free.
    stamped = list(zip(sink.words, sink.cycles, strict=True))
    out = [cycle for word, cycle in stamped if not word & _IS_REPORT]
    reporting = {cycle for word, cycle in stamped if word & _IS_REPORT}
    due = predicted = 0
    pauses = []
    for row, (went_in, came_out) in enumerate(zip(source.cycles, out, strict=True)):
        due = max(went_in + case.latency, due + 1) + run.bank_conflicts[row]
        if row in run.restarts:
            pauses.append(came_out - due)
            due = came_out
        predicted = max(due, predicted + 1)
        while predicted in reporting:
            predicted += 1
        assert came_out == predicted
    assert len(set(pauses)) <= 1, f"restarts take {pauses} clocks"
    waits = sum(run.bank_conflicts) + len(reporting) + sum(pauses)
    assert source.cycles[-1] - source.cycles[0] < len(out) + waits


@cocotb.test()
async def under_stalls_and_a_clear(dut: Any) -> None:
    run = bench_arguments().built_in
    await start(dut)
    source, sink = StreamSource(dut, "i", 0.1, seed=1), StreamSink(dut, "o", 0.5, seed=2)
    await source.send(run.inputs[: len(run.inputs) * 2 // 5])
    await _clear(dut, sink)
    sink = StreamSink(dut, "o", 0.3, seed=3)

    async def block_for_long() -> None:
        while True:
            for sink.stall, clocks in (0.3, 400), (1, 250), (0, 200):
                await ClockCycles(dut.clk, clocks)

    cocotb.start_soon(block_for_long())
    await _whole(dut, run, source, sink)


@cocotb.test()
async def reloaded_and_loaded_back(dut: Any) -> None:
    case = bench_arguments()
    await start(dut)
    for run in case.other, case.built_in:
        dut.load__valid.value = 1
        for dut.load__address.value, dut.load__data.value in run.writes:
            await RisingEdge(dut.clk)
        dut.load__valid.value = 0
        await ClockCycles(dut.clk, 3)
        sink = StreamSink(dut, "o")
        await _whole(dut, run, StreamSource(dut, "i"), sink)
        sink.stop()
