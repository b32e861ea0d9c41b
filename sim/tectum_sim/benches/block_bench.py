"""The cocotb bench of each block that takes a word a clock. Its argument is a `BlockCase`."""

from itertools import pairwise
from typing import Any, NamedTuple

import cocotb
from cocotb.triggers import ClockCycles

from tectum_sim.benches.runner import bench_arguments
from tectum_sim.benches.streams import StreamSink, StreamSource, reset, start


class BlockCase(NamedTuple):
    """The first four are a `tectum_sim.benches.trace.Exchange`."""

    inputs: list[int]
    outputs: list[int]
    masks: list[int]
    causes: list[int]
    latency: int
    waits: list[bool]  # whether each input takes a clock more, and holds up the next


def _compare(case: BlockCase, words: list[int]) -> None:
    for index, word in enumerate(words):
        wrong = (word ^ case.outputs[index]) & case.masks[index]
        assert not wrong, f"word {index} is {word:#x}, not {case.outputs[index]:#x}"


async def _whole(dut: Any, case: BlockCase, source: StreamSource, sink: StreamSink) -> None:
    await source.send(case.inputs)
    await sink.receive(len(case.outputs))
    await ClockCycles(dut.clk, case.latency + 8)
    assert len(sink.words) == len(case.outputs)
    _compare(case, sink.words)


@cocotb.test()
async def on_the_predicted_clock(dut: Any) -> None:
    case = bench_arguments()
    await start(dut)
    source, sink = StreamSource(dut, "i"), StreamSink(dut, "o")
    await _whole(dut, case, source, sink)
    assert sink.cycles == [source.cycles[at] + case.latency + case.waits[at] for at in case.causes]
    gaps = [after - before for before, after in pairwise(source.cycles)]
    assert gaps == [1 + waits for waits in case.waits[:-1]]


@cocotb.test()
async def under_stalls_and_a_reset(dut: Any) -> None:
    case = bench_arguments()
    await start(dut)
    source, sink = StreamSource(dut, "i", 0.25, seed=1), StreamSink(dut, "o", 0.25, seed=2)
    await source.send(case.inputs[: len(case.inputs) * 2 // 5])
    _compare(case, sink.words)
    await reset(dut)
    sink.clear()
    await _whole(dut, case, source, sink)
