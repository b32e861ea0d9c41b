"""The firmware's driver: on the simulated core, and the host's own share on a Zynq's link."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Figure, best_seconds
from benchmarks.inputs import flight_events, scene_model
from tectum.exporting import make_bundle
from tectum_cli.demo import demo_model
from tectum_firmware.bundle import Bundle
from tectum_firmware.connect import connect
from tectum_firmware.links.link import Read, Write
from tectum_sim.cases.networks import as_model, example_network, extreme_chips
from tectum_sim.links.simulated import SimulatedLink, SimulatedZynqLink

Driven = Iterator[tuple[Any, Callable[[], float]]]


def measure() -> Iterator[Figure]:
    """The chips run on the smallest grid, which simulates soonest."""
    network = example_network("neovus")
    chips = extreme_chips(network.input_shape, 6, seed=0)
    for call, unit, bundle, large, small in (
        ("process", "events", make_bundle(demo_model()), flight_events(300_000), 1000),
        ("reports", "events", make_bundle(demo_model()), flight_events(300_000), 1000),
        ("reports", "events of scene", make_bundle(scene_model()), flight_events(100_000), 1000),
        ("classify", "chips", make_bundle(as_model(network), "ulx3s"), chips, 1),
    ):
        for name, drive in ("simulated core", _core), ("Zynq host", _zynq):
            with drive(bundle) as (driver, clock):
                seconds = best_seconds(partial(driver.load, bundle), 2, clock)
                yield Figure(f"{name}: loading a model for {unit}", seconds, "s")
                for batch in large[:small], large:
                    rate = len(batch) / best_seconds(
                        partial(getattr(driver, call), batch), 2, clock
                    )
                    yield Figure(f"{name}: {call} {len(batch):,}", rate, f"{unit}/s")


@contextmanager
def _core(bundle: Bundle) -> Driven:
    with connect(bundle, SimulatedLink(bundle.manifest), self_test=False) as driver:
        yield driver, time.perf_counter


@contextmanager
def _zynq(bundle: Bundle) -> Driven:
    with connect(bundle, SimulatedZynqLink(bundle.manifest), self_test=False) as driver:
        host = _HostAlone(driver)
        driver.link._registers = _UntimedRegisters(driver.link.buses, host)
        yield driver, host.clock


class _HostAlone:
    """The CPU time of a driver whose board has always finished by the time that it looks."""

    def __init__(self, driver: Any) -> None:
        self._link, self._transact = driver.link, driver.link.transact
        self._stopped_s = 0.0
        progress = {"ready", "ring_in_tail", "ring_out_head"} & set(driver.manifest["registers"])
        self._looks = [driver.registers.reading(name) for name in sorted(progress)]
        driver.link.transact = self._transact_and_wait

    def clock(self) -> float:
        return time.thread_time() - self._stopped_s

    def untimed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            stopped_at = self.clock()
            answer = function(*arguments)
            self._stopped_s = time.thread_time() - stopped_at
            return answer

        return call

    def _transact_and_wait(self, accesses: Sequence[Write | Read]) -> list[np.ndarray]:
        answers = self._transact(accesses)
        self.untimed(self._wait)()
        return answers

    def _wait(self) -> None:
        before = None
        while (now := np.ravel(self._transact(self._looks)).tolist()) != before or not now[0]:
            before = now
            self._link.sleep(self._link.poll_s)


class _UntimedRegisters:
    def __init__(self, buses: Any, host: _HostAlone) -> None:
        self._read, self._write = host.untimed(buses.__getitem__), host.untimed(buses.__setitem__)

    def __getitem__(self, index: int) -> int:
        return self._read(index)

    def __setitem__(self, index: int, word: int) -> None:
        self._write(index, word)
