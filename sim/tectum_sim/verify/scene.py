"""`tectum verify` for preset `scene`: the RTL beside the exact frames and the integer network."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.events.fpga.layouts import RESULT
from tectum.events.recording import Recording
from tectum.events.scene.frames import FrameMaker
from tectum.events.scene.layouts import FRAME_REPORT
from tectum.events.scene.model import SceneModel
from tectum.exporting import read_manifest
from tectum.files.model_file import ModelFile
from tectum_firmware.ticks import with_ticks
from tectum_sim.device import open_driver
from tectum_sim.verify.rom_check import foreign_roms

_FRAMES = 32
# Of each recording, at full speed.
_RUSHED_EVENTS = 500_000
_CHUNK_EVENTS = 2**16
_WAVE_CYCLES = 30_000


def verify_scene(
    file: ModelFile,
    recordings: Sequence[Recording],
    *,
    rom: str | Path | None,
    board: str,
    wave: str | Path | None,
    frames: int | None,
) -> dict[str, Any]:
    """Compare the first so many `frames` one by one, which gives `latency_cycles`.

    Each recording that has one of them then runs again at an event a clock, which gives
    `cycles_per_event`. Most frames are skipped at that rate, and the rest are compared too.
    """
    model, most = SceneModel.from_file(file), _FRAMES if frames is None else frames
    if most < 1:
        raise TectumError(f"{most} frames would verify nothing. Use --chips 1 or more.")
    if rom and not model.frames.shape().items() <= read_manifest(rom).get("shape", {}).items():
        raise TectumError(f"{rom} was exported from a model of another shape. Export it again.")
    driver: Any
    with open_driver(rom or file, board, waves=bool(wave)) as driver:
        comparison, simulator = _Comparison(model, driver), driver.link.buses.model
        span = simulator.cycles, simulator.cycles + 2 * model.frames.stored_pixels + _WAVE_CYCLES
        with simulator.recording(wave, *span) if wave else nullcontext():
            for recording in recordings:
                if comparison.totals["frames"] >= most:
                    break
                comparison.one_by_one(recording, most)
                comparison.rushed(recording)
    totals = comparison.totals
    return totals | {
        "cycles_per_event": totals["cycles"] / max(totals["events"], 1),
        "macs": model.network.macs,
        "first_difference": comparison.first_difference or (rom and foreign_roms(rom, file)),
        **({"wave": str(wave)} if wave else {}),
    }


class _Comparison:
    def __init__(self, model: SceneModel, driver: Any) -> None:
        self._model, self._driver = model, driver
        names = "compared mismatches frames latency_cycles events cycles frames_skipped"
        self.totals = dict.fromkeys(names.split(), 0)
        self.first_difference: str | None = None

    def one_by_one(self, recording: Recording, most: int) -> None:
        scout, totals = FrameMaker(self._model.frames, self._model.hot_pixels), self.totals
        self._begin(recording, waits=True)
        for events in self._chunks(recording):
            ends = (scout(events).rows + 1).tolist()
            for start, stop in pairwise([0, *ends, len(events)]):
                if totals["frames"] >= most:
                    return
                if start < stop:
                    totals["frames"] += self._compare(events[start:stop])
                    latency = self._driver.latency_cycles
                    totals["latency_cycles"] = max(totals["latency_cycles"], latency)

    def rushed(self, recording: Recording) -> None:
        link, left, ended = self._driver.link, _RUSHED_EVENTS, 0
        self._begin(recording, waits=False)
        for events in self._chunks(recording):
            ended += self._compare(events)
            self.totals["cycles"] += int(np.ptp(link.clocks_in)) + 1
            if (left := left - len(events)) <= 0:
                break
        counters = self._driver.counters()
        self._tally([counters["frames"] + counters["frames_skipped"]], [ended], "its counters")
        self.totals["events"] += counters["received"]
        self.totals["frames_skipped"] += counters["frames_skipped"]

    def _begin(self, recording: Recording, waits: bool) -> None:
        self._golden = FrameMaker(self._model.frames, self._model.hot_pixels)
        self._path, self._driver.waits = recording.path, waits
        self._driver.reset()

    def _chunks(self, recording: Recording) -> Iterator[np.ndarray]:
        for chunk in with_ticks(recording.chunks(), self._model.params.expiry_us):
            yield from np.split(chunk, range(_CHUNK_EVENTS, len(chunk), _CHUNK_EVENTS))
        yield self._model.last_tick(chunk["t_us"][-1])

    def _compare(self, events: np.ndarray) -> int:
        """Returns how many frames end in `events`."""
        driver, golden = self._driver, self._golden(events)
        words = driver.exchange(driver.encode(events))
        is_report = RESULT.field(words, "is_report") == 1
        results, times = words[~is_report], events["t_us"]
        is_taken = (RESULT.field(results, "reports")[golden.rows] == 1) | driver.waits
        rows, wanted = golden.rows[is_taken], RESULT.pack(fate=golden.fates.astype(np.uint64))
        wanted[rows] |= RESULT.pack(reports=1)
        self._tally(results, wanted, "the filters or the end of a frame", times)
        if is_report.sum() == len(rows):
            sizes, t_us = golden.events[is_taken].astype(np.uint64), times[rows].astype(np.uint64)
            reports = FRAME_REPORT.pack(t_us=t_us, events=sizes, is_report=1)
            self._tally(words[is_report], reports, "a frame's report", times[rows])
            outputs = self._model.network.run(golden.counts[is_taken])
            for got, own, at_us in zip(driver.results, outputs, times[rows], strict=True):
                self._tally(got, own, "the network's output", np.full(len(own), at_us))
        driver.results.clear()
        return len(golden.rows)

    def _tally(self, got: Any, wanted: Any, what: str, t_us: np.ndarray | None = None) -> None:
        differences = np.flatnonzero(np.not_equal(got, wanted))
        self.totals["compared"] += len(wanted)
        self.totals["mismatches"] += len(differences)
        if len(differences) and not self.first_difference:
            at = differences[0]
            when = "" if t_us is None else f" at t_us {t_us[at]}"
            self.first_difference = (
                f"{self._path}: {what}{when} is the first to differ: "
                f"the RTL gives {got[at]}, and the model {wanted[at]}."
            )
