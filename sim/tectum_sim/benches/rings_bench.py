"""The ring DMA on cocotbext-axi's memory, with every channel stalled at random."""

import random
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiBus, AxiRam

from tectum_sim.benches.streams import StreamSink, StreamSource, stall, start

# The input ring lies across a page's end.
_SIZE, _IN_BASE, _OUT_BASE = 64, 0x0F00, 0x2000


async def _start(dut: Any) -> AxiRam:
    await start(dut)
    memory = AxiRam(AxiBus.from_prefix(dut, "axi_"), dut.clk, dut.rst, size=0x3000)
    stall(memory)
    dut.mask.value, dut.in_base.value, dut.out_base.value = _SIZE - 1, _IN_BASE, _OUT_BASE
    return memory


async def _run_both_ways(dut: Any, memory: AxiRam, count: int, *, finish: bool = True) -> None:
    dut.in_head.value = dut.out_tail.value = 0
    dut.run.value = 1
    await ClockCycles(dut.clk, 2)
    inward, outward = ([random.getrandbits(64) for _ in range(count)] for _ in "io")
    sink = StreamSink(dut, "o", stall=0.3)
    sending = cocotb.start_soon(StreamSource(dut, "i", stall=0.1).send(outward))
    head = 0
    taken: list[int] = []
    while min(len(sink.words), len(taken)) < (count if finish else count // 2):
        await ClockCycles(dut.clk, random.choice([1, 5, 20, 150]))
        room = _SIZE - (head - int(dut.in_tail.value))
        for word in inward[head : head + random.randint(0, room)]:
            memory.write_qword(_IN_BASE + 8 * (head % _SIZE), word)
            head += 1
        for index in range(len(taken), int(dut.out_head.value)):
            taken.append(memory.read_qword(_OUT_BASE + 8 * (index % _SIZE)))
        dut.in_head.value, dut.out_tail.value = head, len(taken)
    assert sink.words == inward[: len(sink.words)] and taken == outward[: len(taken)]
    sink.stop()
    sending.cancel()
    dut.i__valid.value = 0


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def words_go_round_both_rings(dut: Any) -> None:
    await _run_both_ways(dut, await _start(dut), 501)
    assert not dut.fault.value


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def a_stop_in_mid_stream_leaves_nothing_behind(dut: Any) -> None:
    memory = await _start(dut)
    for _ in range(3):
        await _run_both_ways(dut, memory, 200, finish=False)
        await ClockCycles(dut.clk, 10)
        dut.run.value = 0
        await RisingEdge(dut.stopped)
        await ClockCycles(dut.clk, 2)
    await _run_both_ways(dut, memory, 77)
