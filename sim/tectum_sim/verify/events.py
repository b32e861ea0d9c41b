"""`tectum verify` for event models: the RTL beside the exact model, word for word."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError
from tectum.events.answers import Fate
from tectum.events.data.finding import find_recordings
from tectum.events.engines import model_of
from tectum.events.exact import ExactEngine
from tectum.events.fpga.layouts import REPORT_PARTS, RESULT, pack_reports, pack_results
from tectum.events.model import EventModel
from tectum.events.params import MAX_TREES
from tectum.events.recording import Recording, open_recording, recording_of
from tectum.exporting import read_manifest
from tectum.files.bags import is_bag
from tectum.files.model_file import ModelFile
from tectum.hardware.layout import Layout
from tectum.progress import track
from tectum_firmware.ticks import with_ticks
from tectum_sim.device import open_driver
from tectum_sim.links.simulated import CLOCK_HZ
from tectum_sim.verify.rom_check import foreign_roms

# To either side of a mismatch. A report takes some thousand clocks to follow its event.
_WAVE_CYCLES = 2500
_CLOCK_NS = 10**9 // CLOCK_HZ
# The stage that first shows in each field of a result, in the order of the pipeline.
_STAGES = {
    "fate": "filters",
    **{f"word{tree}": "k-d tree" for tree in range(MAX_TREES)},
    "check": "SVM",
    "label": "arg-max",
    "landmark": "landmarks",
    "reports": "detection window",
}


def recordings_in(file: ModelFile, source: Any, reading: dict[str, Any]) -> list[Recording]:
    """Those of a data set, or `source` itself, or each of a list, as the model's inputs."""
    if isinstance(source, str | Path) and Path(source).is_dir() and not is_bag(Path(source)):
        found = find_recordings(Path(source), "test", partial(open_recording, **reading))[0]
        source = [each.recording for each in found]
    model, given = model_of(file), source if isinstance(source, list) else [source]
    return [
        recording_of(each, **reading).for_model(model.params.sensor, model.files_sensor)
        for each in given
    ]


def verify_events(
    file: ModelFile,
    recordings: Sequence[Recording],
    *,
    rom: str | Path | None = None,
    board: str = DEFAULT_BOARD,
    wave: str | Path | None = None,
) -> dict[str, Any]:
    """Run each recording from reset, on the RTL loaded from `rom` or from the model.

    `first_difference` also tells of ROMs that are not the model's, where no event has shown it.
    """
    model = EventModel.from_file(file)
    if rom is not None and read_manifest(rom).get("shape") != model.params.shape():
        raise TectumError(f"{rom} was exported from a model of another shape. Export it again.")
    with open_driver(rom or file, board) as driver:
        comparison = Comparison(model, driver)
        for recording in track(recordings, "recordings", len(recordings)):
            comparison.run(recording.path, recording.chunks())
    found = comparison.first_difference or (foreign_roms(rom, file) if rom else None)
    if wave:
        # The simulation repeats itself exactly, so a second one knows where to look.
        clock = comparison.clock_to_show
        with open_driver(rom or file, board, waves=True) as driver:
            again, last = Comparison(model, driver), clock + _WAVE_CYCLES
            with again.driver.link.buses.model.recording(wave, clock - _WAVE_CYCLES, last):
                for recording in recordings:
                    again.run(recording.path, recording.chunks(), until_clock=last)
    totals = comparison.totals
    return (
        totals
        | {
            "cycles_per_event": totals["cycles"] / max(totals["events"], 1),
            "latency_cycles": comparison.latency_cycles,
            "first_difference": found,
        }
        | ({"wave": str(wave), "wave_ns": _CLOCK_NS * clock} if wave else {})
    )


class Comparison:
    """A driver on the simulated core beside the exact model. `totals` add up over its runs."""

    def __init__(self, model: EventModel, driver: Any) -> None:
        self._model, self.driver = model, driver
        self.totals = dict.fromkeys(("compared", "mismatches", "events", "reports", "cycles"), 0)
        self.latency_cycles: int | None = None
        self.first_difference: str | None = None
        # When the first answer that differs came out, or else soon after the first event went in.
        self.clock_to_show = 0

    def run(
        self, name: object, chunks: Iterable[np.ndarray], until_clock: float = math.inf
    ) -> None:
        """One stream, from reset."""
        driver, golden = self.driver, ExactEngine(self._model, check=True)
        driver.reset()
        seen, clocks = 0, []
        for events in with_ticks(chunks, self._model.params.expiry_us):
            if driver.link.buses.model.cycles > until_clock:
                return
            answers, words = golden(events), driver.exchange(driver.encode(events))
            is_report = RESULT.field(words, "is_report") == 1
            clocks += [driver.link.clocks_in[0], driver.link.clocks_out[~is_report][-1]]
            self.clock_to_show = self.clock_to_show or int(clocks[0]) + _WAVE_CYCLES
            differences = [
                *self._results(words[~is_report], pack_results(answers)),
                *self._reports(words[is_report], answers.reports, answers.report_rows),
            ]
            is_event = answers.fates != Fate.TICK
            if differences and self.first_difference is None:
                row, what = min(differences, key=lambda difference: difference[0])
                t_us, x, y, _ = events[row]
                self.clock_to_show = int(driver.link.clocks_out[~is_report][row])
                self.first_difference = (
                    f"{name}: event {seen + is_event[:row].sum()} "
                    f"(t_us {t_us}, x {x}, y {y}) is the first to differ, at stage {what}."
                )
            seen += int(is_event.sum())
        self.totals["events"] += driver.counters()["received"]
        self.totals["cycles"] += int(clocks[-1] - clocks[0]) + 1 if clocks else 0
        self.latency_cycles = driver.latency_cycles or self.latency_cycles

    def _results(self, given: np.ndarray, expected: np.ndarray) -> list[tuple[int, str]]:
        return [
            (row, _describe(RESULT, given[row], expected[row]))
            for row in self._tally(given != expected)
        ]

    def _reports(
        self, words: np.ndarray, reports: np.ndarray, rows: np.ndarray
    ) -> list[tuple[int, str]]:
        """A missing or spare report has already shown, in its result's `reports`."""
        given = words.reshape(-1, len(REPORT_PARTS))[: len(reports)]
        expected = pack_reports(reports[: len(given)])
        self.totals["reports"] += len(given)
        differences = []
        for index in self._tally((given != expected).any(axis=1)):
            part = int(np.argmax(given[index] != expected[index]))
            what = _describe(REPORT_PARTS[part], given[index, part], expected[index, part])
            differences.append((rows[index], what))
        return differences

    def _tally(self, differs: np.ndarray) -> list[int]:
        """The first difference, if there is one."""
        self.totals["compared"] += len(differs)
        self.totals["mismatches"] += int(differs.sum())
        return np.flatnonzero(differs)[:1].tolist()


def _describe(layout: Layout, given: np.uint64, expected: np.uint64) -> str:
    stages = _STAGES if layout is RESULT else dict.fromkeys(layout.widths, "heat map")
    name = next(name for name in stages if layout.field(given ^ expected, name))
    return (
        f"{stages[name]}: the RTL gives {name} {layout.field(given, name)} "
        f"and the model {layout.field(expected, name)}"
    )
