"""The driver of the ConvNet accelerator."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tectum_firmware.bundle import Bundle
from tectum_firmware.driver import Driver
from tectum_firmware.errors import MEMORY_REFUSED, DeviceError
from tectum_firmware.links.link import Read, Write

# A job may take so many times its predicted clocks, on top of the link's time-out.
_PATIENCE = 10
# A batch with more is cut into jobs, so that the accelerator need not wait for all of it.
_JOB_BYTES = 1 << 20
# A job's state is asked for before so much of the next one's upload, which hides the round trip.
_TRAILING_WORDS = 20_000
_STATUS = ("ready", "job_clocks", "job_fault", "chips")


class _Slot(NamedTuple):
    """Where a job's chips and its results lie in the memory."""

    input_offset: int
    output_offset: int


class ConvnetDriver(Driver):
    """`cycles` has the clocks that the jobs of the last `classify` took."""

    cycles = 0

    def classify(self, chips: np.ndarray) -> np.ndarray:
        """The network's int32 outputs for any number of int8 chips, channels last."""
        plan = self.manifest["memory"]
        if chips.dtype != np.int8 or list(chips.shape[1:]) != plan["input_shape"]:
            raise DeviceError(
                f"The chips are {chips.dtype} of shape {chips.shape}, and the network takes int8 "
                f"of shape (N, {', '.join(map(str, plan['input_shape']))})."
            )
        outputs = np.empty((len(chips), plan["outputs"]), np.int32)
        self.cycles = 0
        with self._working():
            size, slots = self._slots()
            jobs = [slice(start, start + size) for start in range(0, len(chips), size)]
            for run in [jobs] if jobs and len(slots) > 1 else ([job] for job in jobs):
                self._run_jobs([chips[job] for job in run], [outputs[job] for job in run], slots)
        return outputs

    def run(self, inputs: np.ndarray) -> dict[str, np.ndarray]:
        """For a model of `net import`: its outputs by name, for floats as the ONNX file takes."""
        if not self.bundle.interface:
            raise DeviceError("This model classifies chips. Use `classify`.")
        return self.bundle.interface.run(inputs, self.manifest["codings"], self.classify)

    def counters(self) -> dict[str, int]:
        names = ("job_clocks", "clocks")
        return dict(zip(names, self.registers.read(*names), strict=True))

    def _slots(self) -> tuple[int, list[_Slot]]:
        """The chips of a job, and two slots to use in turn if the memory has room for them."""
        plan = self.manifest["memory"]
        first, unit = plan["input_offset"], plan["alignment"]
        most = min(plan["max_chips"], max(_JOB_BYTES // plan["chip_bytes"], 1))
        for size in range(most * self.link.overlaps, 0, -1):
            inputs, results = (
                -(-size * plan[name] // unit) * unit for name in ("chip_bytes", "result_bytes")
            )
            if first + 2 * (inputs + results) <= self.memory_bytes:
                return size, [_Slot(at, at + inputs) for at in (first, first + inputs + results)]
        return plan["max_chips"], [_Slot(first, plan["output_offset"])]

    def _run_jobs(
        self, chips: Sequence[np.ndarray], outputs: Sequence[np.ndarray], slots: Sequence[_Slot]
    ) -> None:
        """While a job runs, the results of the one before go out, and the next one's chips in."""
        plan, link = self.manifest["memory"], self.link
        status = [self.registers.reading(name) for name in _STATUS]

        def upload(job: int) -> tuple[Write, Write]:
            words = chip_words(chips[job], plan)
            at, cut = slots[job % 2].input_offset, max(len(words) - _TRAILING_WORDS, 0)
            return Write(at, words[:cut], True), Write(at + 4 * cut, words[cut:], True)

        def download(job: int) -> Read:
            words = len(chips[job]) * plan["result_bytes"] // 4
            return Read(slots[job % 2].output_offset, words, in_memory=True)

        for job, count in enumerate(map(len, chips)):
            writes = [*(() if job else upload(job)), *self._starting(slots[job % 2], count)]
            reads = [download(job - 1)] if job else []
            is_last = job == len(chips) - 1
            if is_last:
                answers = link.transact([*writes, *reads])
            else:
                leading, trailing = upload(job + 1)
                answers = link.transact([*writes, leading, *reads, *status, trailing])
            if job:
                outputs[job - 1][:] = result_rows(answers.pop(0), plan)
            if is_last or not answers[0][0]:
                job_s = self.manifest["cycles_per_chip"] * plan["max_chips"] / self.clock_hz
                self.registers.wait_for("ready", f"a job of {count} chips", _PATIENCE * job_s)
                answers = link.transact(status + [download(job)] * is_last)
            self._count_job(count, *(int(answer[0]) for answer in answers[1 : len(status)]))
        outputs[-1][:] = result_rows(answers[-1], plan)

    def _starting(self, slot: _Slot, count: int) -> list[Write]:
        address = self.link.memory_address
        job = {
            "work_address": address,
            "input_address": address + slot.input_offset,
            "output_address": address + slot.output_offset,
            "chips": count,
            "start": 1,
        }
        return [self.registers.writing(name, value) for name, value in job.items()]

    def _count_job(self, count: int, clocks: int, fault: int, chips_seen: int) -> None:
        if fault:
            raise DeviceError(MEMORY_REFUSED)
        if chips_seen != count:
            raise DeviceError(f"{self.link.name} has been reset. Try again.")
        self.cycles += clocks

    def _answer(self, inputs: np.ndarray) -> np.ndarray:
        return self.classify(inputs)

    def _stop_transfers(self) -> None:
        self._restart()

    def _loading(self, bundle: Bundle) -> list[Write]:
        check_memory(bundle.manifest["memory"], self)
        return [Write(0, bundle.writes[:, 1], in_memory=True)]


def check_memory(plan: Mapping[str, Any], driver: Driver) -> None:
    if plan["total_bytes"] > driver.memory_bytes:
        raise DeviceError(
            f"The model needs {plan['total_bytes']} bytes of memory, and {driver.link.name} has "
            f"{driver.memory_bytes}. Export it with the `--board` that you use. On a Zynq, "
            "load the overlay that `tectum build` writes for this model."
        )


def chip_words(chips: np.ndarray, plan: Mapping[str, Any]) -> np.ndarray:
    """The uint32 words of `chips`, as the manifest's `memory` lays them out."""
    count, height, width, channels = chips.shape
    if height * width * channels == plan["chip_bytes"]:
        return np.ascontiguousarray(chips, np.int8).ravel().view("<u4")
    padded = np.zeros((count, plan["chip_bytes"]), np.int8)
    pixels = padded[:, : height * width * plan["pixel_bytes"]]
    pixels.reshape(count, height, width, plan["pixel_bytes"])[..., :channels] = chips
    return padded.ravel().view("<u4")


def result_rows(words: np.ndarray, plan: Mapping[str, Any]) -> np.ndarray:
    """A row for each chip, of its result maps end to end, without their unused channels."""
    chips, parts = words.view(np.int8).reshape(-1, plan["result_bytes"]), []
    for result in plan["results"]:
        (height, width, channels), pixel_bytes = result["shape"], result["pixel_bytes"]
        own = np.ascontiguousarray(chips[:, result["offset"] :][:, : height * width * pixel_bytes])
        values = own.reshape(-1, pixel_bytes).view(result["type"])[:, :channels]
        parts.append(values.reshape(len(chips), height * width * channels))
    return np.concatenate(parts, axis=1)
