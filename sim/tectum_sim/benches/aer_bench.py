"""The AER receiver, built for 100 MHz, with a sensor that keeps its own time."""

from collections.abc import Iterable
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, Timer, with_timeout

from tectum.events.fpga.layouts import INPUT
from tectum.hardware.registers import SENSOR_PHASE_BITS
from tectum_gateware.links.aer import SETTLE_NS, TICK_US
from tectum_sim.benches.streams import StreamSink, start


async def _start(dut: Any, clocks_per_us: int = 100) -> StreamSink:
    await start(dut)
    dut.req_n.value = 1
    await ClockCycles(dut.clk, 20)
    dut.step.value, dut.run.value = round(2**SENSOR_PHASE_BITS / clocks_per_us), 1
    await ClockCycles(dut.clk, 3)
    return StreamSink(dut, "o")


async def _send(dut: Any, words: Iterable[int]) -> None:
    """A row's lines are wrong until just before it has settled."""
    for word in words:
        is_row = not word & 0x200
        dut.data.value, dut.req_n.value = word ^ 0x3FF * is_row, 0
        await Timer(SETTLE_NS - 1, "ns")
        dut.data.value = word
        await with_timeout(FallingEdge(dut.ack_n), 50, "ns")
        dut.data.value, dut.req_n.value = word ^ 0x3FF, 1
        await with_timeout(RisingEdge(dut.ack_n), 50, "ns")
        await Timer(3, "ns")
    await ClockCycles(dut.clk, 8)


def _fields(sink: StreamSink, *names: str) -> list[tuple[int, ...]]:
    return [tuple(INPUT.field(word, name) for name in names) for word in sink.words]


@cocotb.test()
async def rows_and_columns_make_events(dut: Any) -> None:
    sink = await _start(dut)
    await _send(dut, [0x013, 0x014, 0x215, 0x216])
    dut.mirror_x.value, dut.mirror_y.value = 239, 179
    await _send(dut, [0x215, 0x3E0])
    assert _fields(sink, *"xyp") == [(10, 20, 1), (11, 20, 0), (229, 159, 1), (32_767, 159, 0)]


@cocotb.test()
async def events_carry_their_time(dut: Any) -> None:
    sink = await _start(dut)
    await Timer(7, "us")
    await _send(dut, [0x001, 0x202])
    await Timer(12, "us")
    await _send(dut, [0x202])
    assert _fields(sink, "t_us", "tick") == [(7, 0), (19, 0)]


@cocotb.test()
async def silence_brings_ticks(dut: Any) -> None:
    sink = await _start(dut, clocks_per_us=2)
    await sink.receive(2)
    assert _fields(sink, "t_us", "tick") == [(TICK_US, 1), (2 * TICK_US, 1)]


@cocotb.test()
async def overload_is_counted_and_never_stalls_the_sensor(dut: Any) -> None:
    sink, lost = await _start(dut), []

    async def count() -> None:
        while True:
            await RisingEdge(dut.overrun)
            lost.append(1)

    cocotb.start_soon(count())
    sink.stall = 1.0
    await _send(dut, [0x005, *range(0x200, 0x200 + 2 * 100, 2)])
    sink.stall = 0.0
    await ClockCycles(dut.clk, 30)
    await _send(dut, [0x3FE])
    assert 70 < len(lost) < 100
    assert _fields(sink, "x") == [(x,) for x in (*range(100 - len(lost)), 255)]
