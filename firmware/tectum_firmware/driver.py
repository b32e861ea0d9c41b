"""What the drivers of both engines share: the checks, the model load and the recovery."""

import atexit
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np

from tectum_firmware.bundle import Bundle
from tectum_firmware.errors import DeviceError
from tectum_firmware.links.link import Link, Write
from tectum_firmware.registers import Registers

_CLOCK_TOLERANCE = 0.02
_Self = TypeVar("_Self", bound="Driver")


class Driver(ABC):
    """A board that has been checked against `bundle`, and takes it at the first call.

    No call waits for ever. After one that failed or was interrupted, the next checks the board
    and loads the model again, so the stream starts afresh.
    """

    def __init__(self, link: Link, bundle: Bundle) -> None:
        self.link, self.bundle = link, bundle
        self.registers = Registers(link, bundle.manifest["registers"])
        self._is_sound = False
        self._check(bundle.manifest)
        self.clock_hz = self._measure_clock()
        self.memory_bytes = link.memory_bytes or self.registers.read("memory_bytes")[0]
        self._must_stop = link.borrows_memory
        if self._must_stop:
            atexit.register(self.close)

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def manifest(self) -> dict[str, Any]:
        return self.bundle.manifest

    def load(self, bundle: Bundle) -> None:
        """Replace the model, and reset. A model that is refused leaves the old one running."""
        self._check(bundle.manifest)
        loading = self._loading(bundle)
        self._is_sound, self.bundle = False, bundle
        self._stop_transfers()
        self.link.transact(loading)
        self._restart()
        self._is_sound = True

    def reset(self) -> None:
        """Forget the stream so far, and zero the counters."""
        with self._working():
            self._stop_transfers()
            self._restart()

    def self_test(self) -> None:
        """Run the bundle's input, compare the answer with the exact model's, and reset."""
        if self.bundle.self_test is None:
            raise DeviceError("This model has no self-test. `tectum export` writes one.")
        inputs, expected = self.bundle.self_test
        self.reset()
        answer = self._answer(inputs)
        self.reset()
        if not np.array_equal(answer, expected):
            raise DeviceError(
                f"{self.link.name} failed its self-test: its answer is not the model's. Check "
                "that the bitstream met timing, and that `tectum verify` passes with these ROMs."
            )

    def close(self) -> None:
        """Stop the board's memory transfers, if it still answers, and let go of it."""
        atexit.unregister(self.close)
        if self._is_sound or self._must_stop:
            self._is_sound = self._must_stop = False
            with suppress(DeviceError):
                self._stop_transfers()
        self.link.close()

    @abstractmethod
    def counters(self) -> dict[str, int]: ...

    @abstractmethod
    def _answer(self, inputs: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _stop_transfers(self) -> None: ...

    @abstractmethod
    def _loading(self, bundle: Bundle) -> list[Write]: ...

    def _restart(self) -> None:
        self.registers.write(reset=1)
        self.registers.wait_for("ready", "its reset")

    @contextmanager
    def _working(self) -> Iterator[None]:
        if not self._is_sound:
            self.load(self.bundle)
        self._is_sound = False
        yield
        self._is_sound = True

    def _check(self, manifest: dict[str, Any]) -> None:
        name, expected = self.link.name, manifest["expected"]
        rebuild = "`tectum build` makes a bitstream for this model"
        faults = {
            "identity": f"{name} is no Tectum design. Load a bitstream from `tectum build`.",
            "engine": f"{name} has not the engine for {manifest['engine']}. {rebuild}.",
            "map_checksum": f"{name} and the model come from different releases. {rebuild}.",
        }
        for (register, fault), value in zip(
            faults.items(), self.registers.read(*faults), strict=True
        ):
            if value != expected[register]:
                raise DeviceError(fault)
        misfits = []
        for kind in ("shape", "capacity"):
            needs = manifest[kind]
            values = self.registers.read(*(f"{kind}_{size}" for size in needs))
            misfits += [
                f"{size} is {need} in the model and {has} in the hardware"
                for (size, need), has in zip(needs.items(), values, strict=True)
                if (has != need if kind == "shape" else has < need)
            ]
        if misfits:
            raise DeviceError(f"The model does not fit {name}: {'; '.join(misfits)}. {rebuild}.")

    def _measure_clock(self) -> float:
        """The clock that the design was built for, unless the board's is surely another."""
        link, (aimed_hz,) = self.link, self.registers.read("clock_hz")
        # The bitstream knows the clock that was aimed at, and its manifest the one routing allowed.
        built_hz = link.clock_hz or self.manifest.get("clock_hz", aimed_hz)
        asked, (first,), known = link.now(), self.registers.read("clocks"), link.now()
        link.sleep(link.clock_watch_s)
        asked_again, (last,), known_again = link.now(), self.registers.read("clocks"), link.now()
        clocks = (last - first) % (1 << self.registers.bits("clocks"))
        least_hz, most_hz = clocks / (known_again - asked), clocks / (asked_again - known)
        hz = 2 * clocks / (known_again + asked_again - known - asked)
        remark = f"{link.name} runs at {hz / 1e6:.4g} MHz, and was built for {built_hz / 1e6:.4g}."
        if least_hz > built_hz * (1 + _CLOCK_TOLERANCE):
            raise DeviceError(f"{remark} Lower its clock: on a Zynq, the overlay sets FCLK0.")
        if most_hz >= built_hz * (1 - _CLOCK_TOLERANCE):
            return built_hz
        logging.getLogger(__name__).warning("%s It works, but more slowly.", remark)
        return hz
