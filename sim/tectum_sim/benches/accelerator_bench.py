"""The whole accelerator on cocotbext-axi's memory, with latency and seeded stalls."""

from typing import Any, NamedTuple

import cocotb
import numpy as np
from cocotb.queue import Queue
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, with_timeout
from cocotbext.axi import AxiBus, AxiRam

from tectum.video.convnet.compiler import compile_network
from tectum.video.convnet.grid import BURST_BYTES, BURST_WORDS
from tectum.video.convnet.network import Network
from tectum.video.convnet.params import ConvnetParams
from tectum.video.convnet.placement.memory_map import MemoryMap
from tectum.video.convnet.roms import describe_memory
from tectum.video.convnet.schedule import predict_cycles
from tectum_firmware.convnet_driver import chip_words, result_rows
from tectum_sim.benches.runner import bench_arguments
from tectum_sim.benches.streams import PERIOD_NS, cycle, stall, start

# Not at the start of a page, and with the address's top bit set.
_BASE = 0x9000_0F80
_UNTOUCHED = b"\xa5"


class Case(NamedTuple):
    """One job. The bench's arguments are a list of these."""

    roms: bytes
    memory: MemoryMap
    described: dict[str, Any]
    chips: np.ndarray
    wanted: np.ndarray
    latency_cycles: int
    predicted_cycles: int


def make_case(network: Network, params: ConvnetParams, chips: np.ndarray) -> Case:
    """A job of as many of `chips` as fit, on a memory that takes 32 clocks or more to answer."""
    program = compile_network(network, params)
    memory, latency = program.plan.memory, max(params.memory_latency_cycles, 32)
    chips = chips[: memory.max_chips]
    predicted = predict_cycles(program.plan, len(chips), latency)
    roms, described = (
        np.concatenate([*program.roms.values()]).tobytes(),
        describe_memory(network, program.plan),
    )
    return Case(roms, memory, described, chips, network.run(chips), latency, predicted)


class _Late:
    """Stands in for a memory's channel, and holds each of its transfers for some clocks."""

    def __init__(self, dut: Any, channel: Any, clocks: int) -> None:
        self._clock, self._channel, self._clocks = dut.clk, channel, clocks
        self._ripe: Queue[Any] = Queue()
        cocotb.start_soon(self._take() if hasattr(channel, "recv") else self._give())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._channel, name)

    async def _take(self) -> None:
        while True:
            await self.send(await self._channel.recv())

    async def _give(self) -> None:
        while True:
            await self._channel.send(await self.recv())

    async def _ripen(self, transfer: Any) -> None:
        await ClockCycles(self._clock, self._clocks)
        self._ripe.put_nowait(transfer)

    async def send(self, transfer: Any) -> None:
        cocotb.start_soon(self._ripen(transfer))

    async def recv(self) -> Any:
        return await self._ripe.get()


class _Memory(AxiRam):
    """Answers with an error, while `refuses` is "read" or "write"."""

    refuses = ""

    def __init__(self, dut: Any, latency_cycles: int, stalls: bool) -> None:
        super().__init__(AxiBus.from_prefix(dut, "m_axi_"), dut.clk, size=2**32)
        if stalls:
            stall(self)
        for side in self.read_if, self.write_if:
            side.log.setLevel("ERROR")
        # The model's own registers take two clocks.
        self.read_if.ar_channel = _Late(dut, self.read_if.ar_channel, latency_cycles - 2)
        self.write_if.b_channel = _Late(dut, self.write_if.b_channel, latency_cycles - 2)
        self.read_if.read = self._guarded("read", self.read_if.read)
        self.write_if.write = self._guarded("write", self.write_if.write)

    def _guarded(self, kind: str, access: Any) -> Any:
        def guarded(*arguments: Any) -> Any:
            if self.refuses == kind:
                raise PermissionError
            return access(*arguments)

        return guarded


async def _watch_bus(dut: Any) -> None:
    """Bursts suit AXI3, a stalled transfer holds still, and none is open unless `busy`."""
    fields = {"ar": ("addr", "len"), "aw": ("addr", "len"), "w": ("data", "last")}
    held: dict[str, list[int] | None] = dict.fromkeys(fields)
    bursts = 0

    def pin(name: str) -> int:
        return int(dut[f"m_axi__{name}"].value)

    while True:
        await RisingEdge(dut.clk)
        for channel, names in fields.items():
            now = [pin(channel + name) for name in names] if pin(f"{channel}valid") else None
            assert held[channel] in (None, now), f"{channel} changed while stalled"
            held[channel] = None if pin(f"{channel}ready") else now
            if now and channel != "w":
                assert now[1] < BURST_WORDS
                bursts += pin(f"{channel}ready")
        assert dut.busy.value or not (bursts or any(held.values())), "idle with a burst open"
        bursts -= pin("bvalid") + (pin("rvalid") and pin("rlast"))


async def _set_up(dut: Any, *, stalls: bool = True) -> tuple[list[Case], _Memory]:
    cases = bench_arguments()
    await start(dut)
    cocotb.start_soon(_watch_bus(dut))
    return cases, _Memory(dut, cases[0].latency_cycles, stalls)


async def _pulse(dut: Any, name: str) -> None:
    dut[name].value = 1
    await RisingEdge(dut.clk)
    dut[name].value = 0


async def _begin(dut: Any, memory: _Memory, case: Case) -> None:
    layout = case.memory
    memory.write(_BASE - BURST_BYTES, _UNTOUCHED * (layout.total_bytes + 2 * BURST_BYTES))
    memory.write(_BASE, case.roms)
    memory.write(_BASE + layout.input_offset, chip_words(case.chips, case.described).tobytes())
    dut.work_address.value, dut.chips.value = _BASE, len(case.chips)
    dut.input_address.value = _BASE + layout.input_offset
    dut.output_address.value = _BASE + layout.output_offset
    await _pulse(dut, "start")


async def _end(dut: Any, case: Case) -> None:
    await with_timeout(FallingEdge(dut.busy), (4 * case.predicted_cycles + 500) * PERIOD_NS, "ns")


async def _run(dut: Any, memory: _Memory, case: Case) -> int:
    """Check a job's results, and that it wrote nowhere else but in its maps. Returns its clocks."""
    layout, count = case.memory, len(case.chips)
    await _begin(dut, memory, case)
    began, size = cycle(), layout.total_bytes + BURST_BYTES
    before = bytearray(memory.read(_BASE, size))
    await _end(dut, case)
    after = memory.read(_BASE, size)
    results = slice(layout.output_offset, layout.output_offset + count * layout.result_bytes)
    got = result_rows(np.frombuffer(after[results], "<u4"), case.described)
    np.testing.assert_array_equal(got, case.wanted)
    # A gate takes the place of weights.
    for written in results, slice(layout.weights_offset, layout.input_offset):
        before[written] = after[written]
    assert before == after
    assert not dut.fault.value
    return cycle() - began


@cocotb.test()
async def runs_each_network_and_the_first_again(dut: Any) -> None:
    cases, memory = await _set_up(dut)
    for case in [*cases, cases[0]]:
        await _run(dut, memory, case)


@cocotb.test()
async def takes_the_predicted_clocks(dut: Any) -> None:
    (case, *_), memory = await _set_up(dut, stalls=False)
    clocks = await _run(dut, memory, case)
    assert abs(clocks - case.predicted_cycles) <= 0.03 * clocks, (clocks, case.predicted_cycles)


@cocotb.test()
async def runs_no_chips_and_one(dut: Any) -> None:
    (case, *_), memory = await _set_up(dut)
    for count in 0, 1:
        await _run(dut, memory, case._replace(chips=case.chips[:count], wanted=case.wanted[:count]))


@cocotb.test()
async def recovers_from_clear_at_any_time(dut: Any) -> None:
    (case, *_), memory = await _set_up(dut)
    short = case._replace(chips=case.chips[:1], wanted=case.wanted[:1])
    for clocks in 1, 8, 30, *np.linspace(90, case.predicted_cycles - 50, 5, dtype=int).tolist():
        await _begin(dut, memory, case)
        await ClockCycles(dut.clk, clocks)
        await _pulse(dut, "clear")
        await _end(dut, case._replace(predicted_cycles=0))
        await _run(dut, memory, short)


@cocotb.test()
async def reports_bus_errors(dut: Any) -> None:
    (case, *_), memory = await _set_up(dut)
    case = case._replace(chips=case.chips[:1], wanted=case.wanted[:1])
    for kind in "read", "write":
        await _begin(dut, memory, case)
        memory.refuses = kind
        await _end(dut, case)
        memory.refuses = ""
        await RisingEdge(dut.clk)
        assert dut.fault.value
        await _run(dut, memory, case)
