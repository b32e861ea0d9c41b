"""The cocotb bench of `tectum_core.v`, as a user's own bench would drive it.

Its argument is an exported `Bundle`, whose model the core has in its memories. The firmware's
driver runs the self-test on those, and again after loading the model itself. In a four-state
simulator, a handshake that is X fails, and so does a word that is X when it is taken.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

from tectum_firmware.connect import connect
from tectum_firmware.links.link import Link, Read, Step, Write
from tectum_sim.benches.runner import bench_arguments, input_names
from tectum_sim.benches.streams import stall

_PERIOD_NS = 8
_STEP_CYCLES = 100


class _Stream:
    """A `WordStream` with seeded stalls. While `tvalid` is low, `tdata` is left undriven."""

    def __init__(self, dut: Any) -> None:
        self._dut, self._random = dut, random.Random(0)
        self.stop()

    def stop(self) -> None:
        self._unsent: list[int] = []

    def start(self) -> None:
        """Nothing lies between the host and the core."""

    def offer(self, words: np.ndarray, reports_only: bool) -> None:
        self._unsent = words.tolist()[::-1]

    def advance(self) -> Step:
        before = len(self._unsent)
        words = resume(self._step)()
        return Step(bool(words) or len(self._unsent) < before, np.array(words, np.uint64))

    async def _step(self) -> list[int]:
        dut, words = self._dut, []
        for _ in range(_STEP_CYCLES):
            offers, takes = (
                bool(self._unsent) and self._random.random() < 0.9,
                self._random.random() < 0.9,
            )
            dut.s_axis_tvalid.value, dut.m_axis_tready.value = offers, takes
            dut.s_axis_tdata.value = self._unsent[-1] if offers else "X" * 64
            await RisingEdge(dut.aclk)
            if dut.s_axis_tready.value and offers:
                self._unsent.pop()
            if dut.m_axis_tvalid.value and takes:
                words.append(int(dut.m_axis_tdata.value))
        dut.s_axis_tvalid.value = dut.m_axis_tready.value = 0
        return words


class _BenchLink(Link):
    name = "The bench"
    timeout_s, clock_watch_s, poll_s = 1e-4, 2e-6, 1e-6

    def __init__(self, dut: Any, memory_bytes: int) -> None:
        self._clock, self.memory_bytes = dut.aclk, memory_bytes or 1
        reset = dut.aclk, dut.aresetn, False
        self._registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), *reset)
        for side in self._registers.read_if, self._registers.write_if:
            side.log.setLevel("WARNING")
        if memory_bytes:
            self.memory = AxiRam(AxiBus.from_prefix(dut, "m_axi"), *reset, size=memory_bytes)
            stall(self.memory)
        else:
            self.stream = _Stream(dut)

    def transact(self, accesses: Sequence[Write | Read]) -> list[np.ndarray]:
        return resume(self._transact)(accesses)

    async def _transact(self, accesses: Sequence[Write | Read]) -> list[np.ndarray]:
        answers = []
        for access in accesses:
            if isinstance(access, Read) and access.in_memory:
                answers.append(self.memory.read_dwords(access.address, access.length))
            elif isinstance(access, Read):
                answers.append([await self._registers.read_dword(access.address)])
            elif access.in_memory:
                self.memory.write(access.address, access.words.tobytes())
            else:
                for word in access.words.tolist():
                    await self._registers.write_dword(access.address, word)
        return [np.array(words, "<u4") for words in answers]

    def close(self) -> None:
        """The simulator ends by itself."""

    def now(self) -> float:
        return get_sim_time("ns") / 1e9

    def sleep(self, seconds: float) -> None:
        resume(self._wait)(round(seconds * 1e9 / _PERIOD_NS))

    async def _wait(self, cycles: int) -> None:
        await ClockCycles(self._clock, cycles)


@cocotb.test()
async def from_power_up(dut: Any) -> None:
    bundle = bench_arguments()
    for name in input_names():
        dut[name].value = 0
    Clock(dut.aclk, _PERIOD_NS, "ns").start(start_high=False)
    await ClockCycles(dut.aclk, 2)
    link = _BenchLink(dut, bundle.manifest.get("memory", {}).get("total_bytes", 0))
    dut.aresetn.value = 1
    await RisingEdge(dut.aclk)
    # An event model is in the core already. A network is not: it lies in the memory outside.
    first = bundle if "memory" in bundle.manifest else replace(bundle, writes=bundle.writes[:0])
    driver = await bridge(connect)(first, link)
    await bridge(driver.load)(bundle)
    await bridge(driver.self_test)()
