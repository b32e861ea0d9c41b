"""The RTL or a board, behind the exact model's interface."""

import numpy as np

from tectum.events.answers import REPORT, Answers, Fate
from tectum_firmware.event_driver import EventDriver


class DeviceEngine:
    """Gives what `tectum.events.exact.ExactEngine` gives, from a loaded driver."""

    def __init__(self, driver: EventDriver) -> None:
        self._driver = driver

    def __call__(self, events: np.ndarray) -> Answers:
        results, reported = self._driver.process(events)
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
