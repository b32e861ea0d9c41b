"""The RTL or a board, behind the exact model's interface."""

import numpy as np

from tectum.events.answers import REPORT, Answers, Fate
from tectum_firmware.event_driver import EventDriver
from tectum_firmware.scene_driver import SceneDriver


class DeviceEngine:
    """Gives what the CPU's engine gives, from a loaded driver."""

    def __init__(self, driver: EventDriver) -> None:
        self._driver = driver

    @property
    def scores(self) -> np.ndarray:
        """Only preset `scene` has them on the host."""
        assert isinstance(self._driver, SceneDriver)
        return self._driver.reporter.scores

    def __call__(self, events: np.ndarray) -> Answers:
        results, reported = self._driver.process(events)
        if isinstance(self._driver, SceneDriver):
            rows = np.repeat(np.flatnonzero(results["reports"]), self._driver.frame_reports)
            return Answers.of_frames(results["fate"], rows, reported, self.scores)
        kept = results.compress(results["fate"] == Fate.KEPT)
        trees = range(self._driver.manifest["shape"]["trees"])
        reports = np.zeros(len(reported), REPORT)
        for name in set(REPORT.names or ()) & set(reported.dtype.names or ()):
            reports[name] = reported[name]
        return Answers(
            results["fate"],
            np.column_stack([kept[f"word{tree}"] for tree in trees]),
            kept["label"],
            kept["landmark"],
            np.flatnonzero(results["reports"]),
            reports,
            kept["check"],
        )
