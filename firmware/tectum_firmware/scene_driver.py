"""The driver of the engine that finds every object in frames of events."""

from collections import deque
from dataclasses import replace
from functools import cached_property

import numpy as np

from tectum_firmware.bundle import Bundle
from tectum_firmware.convnet_driver import check_memory, result_rows
from tectum_firmware.errors import MEMORY_REFUSED, DeviceError
from tectum_firmware.event_driver import EventDriver, Response
from tectum_firmware.links.link import Link, Read, Step, WordStream, Write
from tectum_firmware.rings import Rings
from tectum_firmware.scene.reporter import REPORT, Reporter


class SceneDriver(EventDriver):
    """Its reports are `REPORT` rows: one for each object of a frame, or one that found nothing.

    Events from the host are made to wait for the accelerator, unless `waits` is turned off before a
    `reset`. Then frames are skipped under overload, as they always are with the sensor.
    """

    waits = True

    def __init__(self, link: Link, bundle: Bundle) -> None:
        super().__init__(link, bundle)
        # The network's results for frames that have not been made into reports yet.
        self.results: deque[np.ndarray] = deque()
        # How many reports each frame of the last call gave.
        self.frame_reports: list[int] = []
        self.reporter, self._frames_read = Reporter(self.manifest["head"]), 0

    @cached_property
    def stream(self) -> WordStream:
        ring_bytes = self.manifest["memory"]["ring_bytes"]
        return _Fetching(self.link.stream or Rings(self.registers, ring_bytes), self)

    def process(self, events: np.ndarray) -> Response:
        results, frames = super().process(events)
        return Response(results, self._objects(frames))

    def reports(self, events: np.ndarray) -> np.ndarray:
        return self._objects(super().reports(events))

    def start_sensor(self, *, mirror: bool = True) -> None:
        waits, self.waits = self.waits, False
        try:
            super().start_sensor(mirror=mirror)
        finally:
            self.waits = waits

    def poll_sensor(self) -> np.ndarray:
        return self._objects(super().poll_sensor())

    def counters(self) -> dict[str, int]:
        (skipped,) = self.registers.read("frames_skipped")
        return super().counters() | {"frames": self._frames_read, "frames_skipped": skipped}

    @property
    def latency_cycles(self) -> int:
        """From the last frame's end to its report, as the engine measured it."""
        return self.registers.read("frame_clocks")[0]

    def fetch(self, words: np.ndarray) -> None:
        """Read the result of each frame that output `words` report, and give its place back."""
        plan, registers = self.manifest["memory"], self.registers
        for _ in range(int(self._is_report(words).sum())):
            slot = plan["slot_bytes"] * (self._frames_read % plan["slots"])
            start, count = plan["ring_bytes"] + plan["output_offset"] + slot, plan["result_bytes"]
            reading = [Read(start, count // 4, in_memory=True), registers.reading("job_fault")]
            result, fault = self.link.transact(reading)
            if fault[0]:
                raise DeviceError(MEMORY_REFUSED)
            self.results.append(result_rows(result, plan)[0])
            self._frames_read += 1
            registers.write(frames_read=self._frames_read % (1 << registers.bits("frames_read")))

    def _objects(self, frames: np.ndarray) -> np.ndarray:
        reports = [self.reporter(self.results.popleft(), x["t_us"], x["events"]) for x in frames]
        self.frame_reports = list(map(len, reports))
        return np.concatenate([np.empty(0, REPORT), *reports])

    def _answer(self, inputs: np.ndarray) -> np.ndarray:
        self.exchange(inputs, reports_only=True)
        return np.array(self.results)

    def _loading(self, bundle: Bundle) -> list[Write]:
        plan = bundle.manifest["memory"]
        check_memory(plan, self)
        in_memory = bundle.writes[:, 0] >= plan["writes_from"]
        network = Write(plan["ring_bytes"], bundle.writes[in_memory, 1], in_memory=True)
        return [*super()._loading(replace(bundle, writes=bundle.writes[~in_memory])), network]

    def _stop_transfers(self) -> None:
        super()._stop_transfers()
        self.registers.write(reset=1)
        self.registers.wait_for("ready", "its memory transfers")

    def _restart(self) -> None:
        plan = self.manifest["memory"]
        work = self.link.memory_address + plan["ring_bytes"]
        self.registers.write(
            work_address=work,
            input_address=work + plan["input_offset"],
            output_address=work + plan["output_offset"],
            slot_bytes=plan["slot_bytes"],
            frames_read=0,
            frames_wait=int(self.waits),
        )
        self.reporter, self._frames_read = Reporter(self.manifest["head"]), 0
        self.results.clear()
        super()._restart()


class _Fetching:
    """A `WordStream` that has each frame's result fetched at once, so that the board can go on."""

    def __init__(self, stream: WordStream, driver: SceneDriver) -> None:
        self._stream, self._driver = stream, driver
        self.start, self.stop, self.offer = stream.start, stream.stop, stream.offer

    def advance(self) -> Step:
        step = self._stream.advance()
        self._driver.fetch(step.words)
        return step
