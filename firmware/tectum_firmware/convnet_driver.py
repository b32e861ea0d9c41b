"""The driver of the ConvNet accelerator."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tectum_firmware.bundle import Bundle
from tectum_firmware.driver import Driver
from tectum_firmware.errors import DeviceError
from tectum_firmware.links.link import Read, Write

# A job may take so many times its predicted clocks, on top of the link's time-out.
_PATIENCE = 10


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
            for start in range(0, len(chips), plan["max_chips"]):
                batch = slice(start, start + plan["max_chips"])
                outputs[batch] = self._run_job(chips[batch])
        return outputs

    def run(self, inputs: np.ndarray) -> dict[str, np.ndarray]:
        """For a model of `net import`: its outputs by name, for floats as its ONNX file takes them."""
        if not self.bundle.interface:
            raise DeviceError("This model classifies chips. Use `classify`.")
        return self.bundle.interface.run(inputs, self.manifest["codings"], self.classify)

    def counters(self) -> dict[str, int]:
        names = ("job_clocks", "clocks")
        return dict(zip(names, self.registers.read(*names), strict=True))

    def _run_job(self, chips: np.ndarray) -> np.ndarray:
        plan, link, registers = self.manifest["memory"], self.link, self.registers
        job = {
            "work_address": link.memory_address,
            "input_address": link.memory_address + plan["input_offset"],
            "output_address": link.memory_address + plan["output_offset"],
            "chips": len(chips),
            "start": 1,
        }
        upload = Write(plan["input_offset"], chip_words(chips, plan), in_memory=True)
        link.transact([upload, *(registers.writing(name, value) for name, value in job.items())])
        job_s = self.manifest["cycles_per_chip"] * plan["max_chips"] / self.clock_hz
        registers.wait_for("ready", f"a job of {len(chips)} chips", _PATIENCE * job_s)

        download = Read(plan["output_offset"], len(chips) * plan["result_bytes"] // 4, True)
        status = map(registers.reading, ("job_clocks", "job_fault", "chips"))
        results, clocks, fault, chips_seen = link.transact([download, *status])
        if fault[0]:
            raise DeviceError("The memory refused the FPGA's access. Check the device tree.")
        if chips_seen[0] != len(chips):
            raise DeviceError(f"{link.name} has been reset. Try again.")
        self.cycles += int(clocks[0])
        return result_rows(results, plan)

    def _answer(self, inputs: np.ndarray) -> np.ndarray:
        return self.classify(inputs)

    def _stop_transfers(self) -> None:
        self._restart()

    def _loading(self, bundle: Bundle) -> list[Write]:
        plan = bundle.manifest["memory"]
        if plan["total_bytes"] > self.memory_bytes:
            raise DeviceError(
                f"The model needs {plan['total_bytes']} bytes of memory, and {self.link.name} has "
                f"{self.memory_bytes}. Export it with the `--board` that you use. On a Zynq, load the "
                "overlay that `tectum build` writes for this model."
            )
        return [Write(0, bundle.writes[:, 1], in_memory=True)]


def chip_words(chips: np.ndarray, plan: Mapping[str, Any]) -> np.ndarray:
    """The uint32 words of `chips`, as the manifest's `memory` lays them out."""
    count, height, width, channels = chips.shape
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
