"""The firmware's links to a design in the batch model, on which time passes by its clock."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tectum.hardware.registers import ZYNQ_MEMORY
from tectum_firmware.links.link import Step
from tectum_firmware.links.mapped import MappedLink
from tectum_firmware.links.zynq import ZynqLink
from tectum_sim.links.buses import Buses
from tectum_sim.simulators.batch import BatchModel

CLOCK_HZ = 125_000_000
# So many words a step keep the program open to Ctrl-C.
_STEP_WORDS = 1 << 17
_NO_CLOCKS = np.empty(0, np.int64)


def cached_model(
    manifest: Mapping[str, Any], system: str = "", waves: bool = False, **options: Any
) -> BatchModel:
    """The blank core that runs an exported model, alone or in a class of `links.systems`."""

    def make() -> Any:
        from tectum_gateware.cores.core import make_core
        from tectum_gateware.links import systems

        core = make_core(manifest, clock_hz=CLOCK_HZ)
        return getattr(systems, system)(core, **options) if system else core

    # The rest of an event model's parameters are loaded with its ROMs.
    fixed = "packed", "memory_bytes", "ring_bytes"
    sizes = manifest["shape"], manifest["capacity"], [manifest["params"].get(x) for x in fixed]
    key = [manifest["engine"], system, options, *sizes]
    return BatchModel.cached(repr(key), make, waves)


class SimulatedTime(MappedLink):
    buses: Buses
    timeout_s = 0.02
    clock_watch_s = 2e-6
    poll_s = 4e-6

    def now(self) -> float:
        return self.buses.model.cycles / CLOCK_HZ

    def sleep(self, seconds: float) -> None:
        self.buses.run(round(seconds * CLOCK_HZ))


class DirectStream:
    """A `WordStream` on the core's AXI4-Stream ports."""

    def __init__(self, buses: Buses) -> None:
        self._buses = buses
        self.stop()

    def stop(self) -> None:
        self.offer(np.empty(0, np.uint64), False)

    def start(self) -> None:
        """Nothing lies between the host and the core."""

    def offer(self, words: np.ndarray, reports_only: bool) -> None:
        """The core itself leaves no result out."""
        self._unsent, self.clocks_in, self.clocks_out = words, [_NO_CLOCKS], [_NO_CLOCKS]

    def advance(self) -> Step:
        clocks_in, words, clocks_out = self._buses.stream(self._unsent[:_STEP_WORDS])
        self._unsent = self._unsent[len(clocks_in) :]
        self.clocks_in.append(clocks_in)
        self.clocks_out.append(clocks_out)
        return Step(len(clocks_in) + len(words) > 0, words)


class SimulatedLink(SimulatedTime):
    """The stand-alone core. The ConvNet's memory has the latency of the board's."""

    name = "The simulated core"
    stream: DirectStream
    overlaps = False

    def __init__(self, manifest: Mapping[str, Any], waves: bool = False) -> None:
        model, params = cached_model(manifest, waves=waves), manifest["params"]
        if manifest["engine"] == "events":
            self.buses = Buses(model, "s_axi")
        else:
            size, latency = params["memory_bytes"], params["memory_latency_cycles"]
            size += params.get("ring_bytes", 0)
            self.buses = Buses(model, "s_axi", "m_axi", memory_bytes=size, latency_cycles=latency)
        if manifest["engine"] != "video":
            self.stream = DirectStream(self.buses)
        super().__init__(self.buses, self.buses.memory, 0)

    @property
    def clocks_in(self) -> np.ndarray:
        """The clock on which each word of the last exchange entered the core."""
        return np.concatenate(self.stream.clocks_in)

    @property
    def clocks_out(self) -> np.ndarray:
        return np.concatenate(self.stream.clocks_out)

    def _write_register(self, index: int, words: np.ndarray) -> None:
        self.buses[index] = words


class SimulatedZynqLink(SimulatedTime, ZynqLink):
    """The Zynq's own link, with the whole system's RTL behind its two maps."""

    def __init__(
        self, manifest: Mapping[str, Any], memory_bytes: int = ZYNQ_MEMORY[1], latency: int = 40
    ) -> None:
        self.buses = Buses(
            cached_model(manifest, "ZynqSystem"),
            "gp",
            "hp",
            memory_address=ZYNQ_MEMORY[0],
            memory_bytes=memory_bytes,
            latency_cycles=latency,
        )
        if manifest["engine"] != "video":
            self.buses.model["aer_req_n"] = 1
        super().__init__(self.buses, self.buses.memory, ZYNQ_MEMORY[0])
