"""The clock, the reset and ready/valid streams of a cocotb bench.

Each side samples at the rising edge and drives just after it, as a register does.
"""

import itertools
import random
from collections.abc import Iterable
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge

from tectum_sim.benches.runner import input_names

PERIOD_NS = 10


async def start(dut: Any, period_ns: float = PERIOD_NS) -> None:
    """Zero the inputs, which an earlier test may have left set, start the clock, and reset."""
    for name in input_names():
        dut[name].value = 0
    Clock(dut.clk, period_ns, "ns").start(start_high=False)
    await reset(dut)


async def reset(dut: Any) -> None:
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
    await RisingEdge(dut.clk)


def cycle(period_ns: float = PERIOD_NS) -> int:
    """At a rising edge, its number."""
    return int(get_sim_time("ns") // period_ns)


class _End:
    """One end of the stream `name`, which holds back on a share `stall` of the clocks."""

    def __init__(
        self, dut: Any, name: str, stall: float = 0.0, seed: int = 0, period_ns: float = PERIOD_NS
    ) -> None:
        self.name, self.stall, self.period_ns = name, stall, period_ns
        self.cycles: list[int] = []
        self._edge = RisingEdge(dut.clk)
        self._reset = dut.rst
        self._valid, self._payload = dut[f"{name}__valid"], dut[f"{name}__payload"]
        self._ready = getattr(dut, f"{name}__ready", None)
        self._random = random.Random(seed)

    def _holds_back(self) -> bool:
        return self._random.random() < self.stall

    def _is_ready(self) -> bool:
        return self._ready is None or bool(self._ready.value)


class StreamSource(_End):
    """Sends words. `cycles` has the clock on which each was taken."""

    async def send(self, words: Iterable[int], timeout_cycles: int = 1_000_000) -> None:
        """Return once the last word is taken. Negative words go in two's complement."""
        mask = (1 << len(self._payload)) - 1
        for word in words:
            while self._holds_back():
                self._valid.value = 0
                # A design that reads the payload without `valid` then shows it.
                self._payload.value = self._random.getrandbits(len(self._payload))
                await self._edge
            self._valid.value = 1
            self._payload.value = int(word) & mask
            for _ in range(timeout_cycles):
                await self._edge
                if self._is_ready():
                    break
            else:
                raise AssertionError(f"{self.name} took no word in {timeout_cycles} clocks")
            self.cycles.append(cycle(self.period_ns))
        self._valid.value = 0


class StreamSink(_End):
    """Collects `words`, and in `cycles` their clocks. A stalled word must hold still."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.words: list[int] = []
        self._waiting: int | None = None
        self._task = cocotb.start_soon(self._collect())

    async def receive(self, count: int, timeout_cycles: int = 10_000) -> list[int]:
        """All words so far, once there are `count`."""
        quiet = 0
        while (seen := len(self.words)) < count:
            await self._edge
            quiet = quiet + 1 if len(self.words) == seen else 0
            assert quiet < timeout_cycles, f"{self.name} gave {seen} of {count} words"
        return self.words

    def clear(self) -> None:
        """Forget all words, a stalled one included."""
        self.words, self.cycles, self._waiting = [], [], None

    def stop(self) -> None:
        self._task.cancel()

    async def _collect(self) -> None:
        while True:
            if self._ready is not None:
                self._ready.value = int(not self._holds_back())
            await self._edge
            if self._reset.value:
                self._waiting = None
                continue
            word = int(self._payload.value) if self._valid.value else None
            assert self._waiting in (None, word), f"{self.name} changed a stalled word"
            self._waiting = word
            if word is not None and self._is_ready():
                self.words.append(word)
                self.cycles.append(cycle(self.period_ns))
                self._waiting = None


def stall(end: Any) -> None:
    """Hold back all five channels of a cocotbext-axi master or slave on a third of the clocks."""
    for name in ("aw", "w", "b", "ar", "r"):
        side = end.read_if if name.endswith("r") else end.write_if
        side.log.setLevel("WARNING")
        pauses = (random.random() < 1 / 3 for _ in itertools.count())
        getattr(side, f"{name}_channel").set_pause_generator(pauses)
