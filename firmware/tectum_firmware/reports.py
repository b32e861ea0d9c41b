"""The event engine's reports as they come, in batches that are often empty."""

import json
import logging
import time
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tectum_firmware.errors import DeviceError
from tectum_firmware.event_driver import EventDriver

_POLL_S = 0.005
# A live source outlasts so many failures in a row.
RETRIES = 2
_log = logging.getLogger(__name__)


def sensor_reports(driver: EventDriver, *, mirror: bool = True) -> Iterator[np.ndarray]:
    """From the AER pins, for ever. After a failure, time starts again from 0."""
    driver.start_sensor(mirror=mirror)
    return _polled(driver, mirror)


def _polled(driver: EventDriver, mirror: bool) -> Iterator[np.ndarray]:
    failures = 0
    while True:
        try:
            if failures:
                driver.start_sensor(mirror=mirror)
            yield driver.poll_sensor()
            failures = 0
        except DeviceError as error:
            failures = survive(error, failures, RETRIES)
        time.sleep(_POLL_S)


def stream_reports(
    driver: EventDriver, batches: Iterable[np.ndarray], *, is_live: bool = False
) -> Iterator[np.ndarray]:
    """A live stream goes on after a failure, without the batch that met it."""
    failures = 0
    for batch in batches:
        try:
            yield driver.reports(batch)
            failures = 0
        except DeviceError as error:
            failures = survive(error, failures, RETRIES * is_live)


def survive(error: DeviceError, failures: int, retries: int) -> int:
    """Count one more failure in a row, or raise it if that makes too many."""
    if failures >= retries:
        raise error
    _log.warning("%s Trying again.", error)
    return failures + 1


def as_json(report: np.void, classes: Sequence[str]) -> str:
    """One line. Only a report that found something has a place."""
    line = {name: report[name].item() for name in ("t_us", "found", "expired")}
    line["label"] = None if report["expired"] else classes[report["label"]]
    if report["found"]:
        line |= {name: report[name].item() for name in ("x", "y")}
    if report["box_w"]:
        line["box"] = [report[f"box_{name}"].item() for name in "xywh"]
        line["confidence"] = report["confidence"].item() / 256
    if report["found"] and "track" in (report.dtype.names or ()):
        line["track"] = report["track"].item()
    return json.dumps(line)
