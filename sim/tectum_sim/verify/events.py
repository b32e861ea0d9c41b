"""`tectum verify` for event models: the RTL beside the exact model, word for word."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError
from tectum.events.answers import Fate
from tectum.events.data.dataset import open_dataset
from tectum.events.exact import ExactEngine
from tectum.events.fpga.layouts import REPORT_PARTS, RESULT, pack_reports, pack_results
from tectum.events.model import EventModel
from tectum.events.params import MAX_TREES
from tectum.events.recording import open_recording
from tectum.exporting import read_manifest
from tectum.files.model_file import ModelFile
from tectum.hardware.layout import Layout
from tectum.progress import track
from tectum_firmware.ticks import with_ticks
from tectum_sim.device import open_driver
from tectum_sim.verify.rom_check import foreign_roms

# The stage that first shows in each field of a result, in the order of the pipeline.
_STAGES = {
    "fate": "filters",
    **{f"word{tree}": "k-d tree" for tree in range(MAX_TREES)},
    "check": "SVM",
    "label": "arg-max",
    "landmark": "landmarks",
    "reports": "detection window",
}


def verify_files(
    stored: str | Path | ModelFile,
    source: str | Path,
    *,
    rom: str | Path | None = None,
    board: str = DEFAULT_BOARD,
    **reading: Any,
) -> dict[str, Any]:
    """`verify` on a recording, or on each one in a data set. `reading` is for `open_recording`."""
    model = EventModel.from_file(ModelFile.of(stored, "events"))
    if Path(source).is_dir():
        found = open_dataset(source, "test", **reading).recordings
    else:
        found = [open_recording(source, **reading)]
    recordings = [each.for_model(model.params.sensor, model.files_sensor) for each in found]
    streams = [(str(each.path), each.chunks()) for each in recordings]
    return verify(model, streams, rom=rom, board=board)


def verify(
    model: EventModel,
    streams: Sequence[tuple[str, Iterable[np.ndarray]]],
    *,
    rom: str | Path | None = None,
    board: str = DEFAULT_BOARD,
) -> dict[str, Any]:
    """Run each named stream of chunks from reset, on the RTL loaded from `rom` or from `model`.

    `first_difference` is None if all is well. It also tells of ROMs that are not the model's,
    where no event has shown it.
    """
    model_file = model.to_file()
    if rom is not None and read_manifest(rom).get("shape") != model.params.shape():
        raise TectumError(f"{rom} was exported from a model of another shape. Export it again.")
    with open_driver(model_file if rom is None else rom, board=board) as driver:
        comparison = _Comparison(model, driver)
        for name, chunks in track(streams, "recordings", len(streams)):
            comparison.run(name, chunks)
        found = comparison.first_difference
        if rom is not None and found is None:
            found = foreign_roms(rom, model_file)
    totals = comparison.totals
    return totals | {
        "cycles_per_event": totals["cycles"] / max(totals["events"], 1),
        "latency_cycles": comparison.latency_cycles,
        "first_difference": found,
    }


class _Comparison:
    def __init__(self, model: EventModel, driver: Any) -> None:
        self._model, self._driver = model, driver
        self.totals = dict.fromkeys(("compared", "mismatches", "events", "reports", "cycles"), 0)
        self.latency_cycles: int | None = None
        self.first_difference: str | None = None

    def run(self, name: str, chunks: Iterable[np.ndarray]) -> None:
        driver, golden = self._driver, ExactEngine(self._model, check=True)
        driver.reset()
        seen, clocks = 0, []
        for events in with_ticks(iter(chunks), self._model.params.expiry_us):
            answers, words = golden(events), driver.exchange(driver.encode(events))
            is_report = RESULT.field(words, "is_report") == 1
            clocks += [driver.link.clocks_in[0], driver.link.clocks_out[~is_report][-1]]
            differences = [
                *self._results(words[~is_report], pack_results(answers)),
                *self._reports(words[is_report], answers.reports, answers.report_rows),
            ]
            is_event = answers.fates != Fate.TICK
            if differences and self.first_difference is None:
                row, what = min(differences, key=lambda difference: difference[0])
                t_us, x, y, _ = events[row]
                self.first_difference = (
                    f"{name}: event {seen + is_event[:row].sum()} (t_us {t_us}, x {x}, y {y}) "
                    f"is the first to differ, at stage {what}."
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
