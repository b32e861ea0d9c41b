"""The engine of preset `scene`, and the arbiter, on cocotbext-axi's memory under seeded stalls."""

import random
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiBus, AxiMaster, AxiRam

from tectum.events.fpga.layouts import RESULT, pack_inputs
from tectum.events.fpga.patterns import busy_stream
from tectum.events.scene.frames import FrameMaker
from tectum.events.scene.layouts import FRAME_REPORT
from tectum_firmware.convnet_driver import result_rows
from tectum_sim.benches.runner import bench_arguments
from tectum_sim.benches.streams import StreamSink, StreamSource, stall, start

_BASE = 0x8000_0F80
_EVENTS = 2000


async def _set_up(dut: Any) -> AxiRam:
    """The bench's arguments are a model and its `Bundle`."""
    _, bundle = bench_arguments()
    plan, writes = bundle.manifest["memory"], bundle.writes
    await start(dut)
    memory = AxiRam(AxiBus.from_prefix(dut, "m_axi_"), dut.clk, size=2**32)
    stall(memory)
    memory.write(_BASE, writes[writes[:, 0] >= plan["writes_from"], 1].tobytes())
    dut.work_address.value, dut.slot_bytes.value = _BASE, plan["slot_bytes"]
    dut.input_address.value = _BASE + plan["input_offset"]
    dut.output_address.value = _BASE + plan["output_offset"]
    return memory


async def _run(dut: Any, memory: AxiRam, seed: int, *, waits: bool) -> None:
    model, bundle = bench_arguments()
    plan, events = bundle.manifest["memory"], busy_stream(model.params, _EVENTS, seed)
    golden = FrameMaker(model.frames, model.hot_pixels)(events)
    dut.frames_wait.value, dut.frames_read.value = waits, 0
    sink = StreamSink(dut, "o", stall=0.2, seed=seed)
    cocotb.start_soon(StreamSource(dut, "i", stall=0.1, seed=seed).send(pack_inputs(events)))
    results: list[int] = []
    frames: list[tuple[int, np.ndarray]] = []
    while len(results) < len(events) or len(frames) < sum(
        RESULT.field(x, "reports") for x in results
    ):
        seen = len(results) + len(frames)
        for word in (await sink.receive(seen + 1, 50_000))[seen:]:
            if not RESULT.field(word, "is_report"):
                results.append(word)
                continue
            slot = _BASE + plan["output_offset"] + len(frames) % plan["slots"] * plan["slot_bytes"]
            stored = np.frombuffer(memory.read(slot, plan["result_bytes"]), "<u4")
            frames.append((word, result_rows(stored, plan)[0]))
            dut.frames_read.value = len(frames)
    sink.stop()
    assert [RESULT.field(word, "fate") for word in results] == golden.fates.tolist()
    taken = [at for at, row in enumerate(golden.rows) if RESULT.field(results[row], "reports")]
    assert len(golden.rows) > plan["slots"], "too few frames to go round the slots"
    assert len(taken) == len(golden.rows) if waits else 1 < len(taken) < len(golden.rows)
    for (word, outputs), at in zip(frames, taken, strict=True):
        t_us, kept = int(events["t_us"][golden.rows[at]]) % 2**32, int(golden.events[at])
        assert word == FRAME_REPORT.pack(t_us=t_us, events=kept, is_report=1)
        np.testing.assert_array_equal(outputs, model.network.run(golden.counts[at][None])[0])


@cocotb.test()
async def waits_for_every_frame(dut: Any) -> None:
    await _run(dut, await _set_up(dut), 1, waits=True)


@cocotb.test()
async def skips_frames_under_overload(dut: Any) -> None:
    await _run(dut, await _set_up(dut), 2, waits=False)


@cocotb.test()
async def recovers_from_clear_while_it_stores_or_runs_a_frame(dut: Any) -> None:
    memory = await _set_up(dut)
    words = pack_inputs(busy_stream(bench_arguments()[0].params, _EVENTS))
    for clocks in 1, 150, 2500:
        dut.o__ready.value = 1
        sending = cocotb.start_soon(StreamSource(dut, "i").send(words))
        await RisingEdge(dut.m_axi__awvalid)
        await ClockCycles(dut.clk, clocks)
        sending.cancel()
        dut.i__valid.value, dut.clear.value = 0, 1
        await RisingEdge(dut.clk)
        dut.clear.value = 0
        await ClockCycles(dut.clk, 4)
        await RisingEdge(dut.ready)
    await _run(dut, memory, 3, waits=False)


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def arbiter(dut: Any) -> None:
    """Each master writes its own part of the memory, and reads it back, while the other does."""
    await start(dut)
    stall(AxiRam(AxiBus.from_prefix(dut, "bus_"), dut.clk, size=2**16))

    async def use(number: int) -> None:
        bus = AxiBus.from_prefix(dut, f"masters__{number}_")
        master = AxiMaster(bus, dut.clk, max_burst_len=16)
        master.read_if.log.setLevel("WARNING")
        master.write_if.log.setLevel("WARNING")
        for _ in range(40):
            address = number * 2**15 + 8 * random.randrange(1000)
            content = random.randbytes(8 * random.choice([1, 2, 16, 50]))
            await master.write(address, content, awid=0)
            assert (await master.read(address, len(content), arid=0)).data == content

    for user in [cocotb.start_soon(use(number)) for number in range(2)]:
        await user
