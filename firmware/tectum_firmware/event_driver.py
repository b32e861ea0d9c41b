"""The driver of the event engine."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tectum_firmware.bundle import Bundle
from tectum_firmware.driver import Driver
from tectum_firmware.errors import DeviceError, DeviceTimeout
from tectum_firmware.fields import Layout, field, largest, pack
from tectum_firmware.links.link import Link, WordStream, Write
from tectum_firmware.rings import Rings
from tectum_firmware.ticks import TICK, Silences, make_ticks

# The only sensor whose bus the AER receiver decodes.
_DAVIS240 = (240, 180)
# Ticks for this suit every model, and leave all but very long silences alone.
_LONGEST_EXPIRY_US = 1 << 30
# So many are encoded at a time, which keeps NumPy's temporaries in the cache.
_CACHED_EVENTS = 8192
_COUNTERS = ("received", "filtered", "dropped", "processed", "clocks")
_FRAMING_FIELDS = ("is_report", "part", "spare")
_NO_WORDS = np.empty(0, "<u8")


class Response(NamedTuple):
    """Structured arrays, with the fields of the manifest's layouts."""

    results: np.ndarray  # a row for each input row
    reports: np.ndarray  # a row for each result whose `reports` is set


class EventDriver(Driver):
    """One stream, in batches of any size. Its state lasts until `reset`."""

    # The sensor's time at the last poll, while it runs.
    sensor_t_us: int | None = None
    _part_of_report = _NO_WORDS

    def __init__(self, link: Link, bundle: Bundle) -> None:
        super().__init__(link, bundle)
        self._silences = Silences(_LONGEST_EXPIRY_US)

    @cached_property
    def stream(self) -> WordStream:
        return self.link.stream or Rings(self.registers, self.memory_bytes)

    def process(self, events: np.ndarray) -> Response:
        """The answers to rows with the fields `t_us`, `x`, `y` and `p`."""
        # The engine's time has 32 bits, so without ticks it could take a long silence for none.
        return self._process(events, *self._silences.ticks(events["t_us"]))

    def reports(self, events: np.ndarray) -> np.ndarray:
        """The reports of `process`. Nothing else comes back over the link, so it is far quicker."""
        layouts, t_us = self.manifest["layouts"]["report"], events["t_us"]
        tick_rows, tick_us = self._silences.ticks(t_us)
        wrap = largest(layouts[0], "t_us")
        if not len(t_us) or len(tick_rows) or int(t_us.max()) - (first := int(t_us.min())) > wrap:
            # Over so long a time, only the results tell which event a report belongs to.
            return self._process(events, tick_rows, tick_us).reports
        reports = _decode(layouts, self.exchange(self.encode(events), reports_only=True))
        reports["t_us"] = first + (reports["t_us"] - first & wrap)
        return reports

    def _process(self, events: np.ndarray, tick_rows: np.ndarray, tick_us: np.ndarray) -> Response:
        inputs = self.encode(events)
        words = self.exchange(np.insert(inputs, tick_rows, self.encode(make_ticks(tick_us))))
        layout, is_report = self.manifest["layouts"]["result"], self._is_report(words)
        results = _decode([layout], words[~is_report])
        if len(tick_rows):
            ticks = tick_rows + np.arange(len(tick_rows))
            ends_silence = tick_rows[results["reports"][ticks]]
            results = np.delete(results, ticks)
            results["reports"][ends_silence] = True
        reports = _decode(self.manifest["layouts"]["report"], words[is_report])
        reports["t_us"] = events["t_us"][results["reports"]]
        return Response(results, reports)

    def tick(self, t_us: int) -> np.ndarray:
        """Say that time has passed with no event. Returns the report of an expiry, if any."""
        return self.process(make_ticks([t_us])).reports

    def encode(self, events: np.ndarray) -> np.ndarray:
        """Input words. A coordinate too large for its field stays outside the sensor."""
        layout = self.manifest["layouts"]["input"]
        words = np.empty(len(events), np.uint64)
        for start in range(0, len(events), _CACHED_EVENTS):
            some = events[start : start + _CACHED_EVENTS]
            t_us, x, y, p = (some[name].astype(np.uint64) for name in ("t_us", "x", "y", "p"))
            if p.max() > TICK:
                raise DeviceError(f"A polarity must be 0 or 1, or {TICK} for a tick.")
            x, y = np.minimum(x, largest(layout, "x")), np.minimum(y, largest(layout, "y"))
            words[start : start + len(some)] = pack(layout, t_us=t_us, x=x, y=y, p=p, tick=p >> 1)
        return words

    def exchange(self, words: np.ndarray, *, reports_only: bool = False) -> np.ndarray:
        """Send input words, and return the output words that they cause, in order."""
        if self.sensor_t_us is not None and self._is_sound:
            raise DeviceError("The engine is taking events from its sensor. Call `reset` first.")
        layouts, link = self.manifest["layouts"], self.link
        pieces, results_owed, report_words_owed = [_NO_WORDS], len(words), 0
        with self._working():
            self.stream.offer(np.ascontiguousarray(words, "<u8"), reports_only)
            deadline = link.now() + link.timeout_s
            while results_owed > 0 or report_words_owed > 0:
                is_late = link.now() > deadline
                moved, piece, left_out, promised = self.stream.advance()
                results_owed -= left_out
                if len(piece):
                    is_report = self._is_report(piece)
                    results = piece[~is_report]
                    promised += int(field(layouts["result"], results, "reports").sum())
                    results_owed -= len(results)
                    report_words_owed -= len(piece) - len(results)
                    pieces.append(piece[is_report] if reports_only else piece)
                report_words_owed += len(layouts["report"]) * promised
                if moved:
                    deadline = link.now() + link.timeout_s
                elif is_late:
                    raise DeviceTimeout(
                        f"{link.name} has stalled, {results_owed} of {len(words)} results short. "
                        "The next call starts it afresh."
                    )
                else:
                    link.sleep(link.poll_s)
        return np.concatenate(pieces)

    def start_sensor(self, *, mirror: bool = True) -> None:
        """Reset, and take events from the AER pins until the next `reset`.

        The bus counts rows from the bottom. `mirror` turns them over, as recordings have them.
        """
        if self.link.stream:
            raise DeviceError(f"{self.link.name} has no sensor. Send it events from a file.")
        width, height = (self.manifest["shape"][f"sensor_{side}"] for side in ("width", "height"))
        if (width, height) != _DAVIS240:
            raise DeviceError(
                f"The model is for a {width}x{height} sensor, and the AER pins decode only the bus "
                "of a DAVIS240. Train with `--sensor 240x180`, or send the events from the host."
            )
        self.reset()
        phases = 1 << self.registers.bits("sensor_step")
        with self._working():
            self.registers.write(
                sensor_step=min(round(phases * 1e6 / self.clock_hz), phases - 1),
                sensor_mirror_x=0,
                sensor_mirror_y=(height - 1) * mirror,
                reports_only=1,
                sensor_run=1,
            )
        self.sensor_t_us, self._part_of_report = 0, _NO_WORDS

    def poll_sensor(self) -> np.ndarray:
        """The reports since the last call. Their `t_us` counts from `start_sensor`."""
        if self.sensor_t_us is None or not self._is_sound:
            raise DeviceError("The sensor is not running. Call `start_sensor`.")
        layouts = self.manifest["layouts"]["report"]
        with self._working():
            known = self.stream.advance().words  # It also learns what else is waiting.
            newer = self.stream.advance().words
            words = np.concatenate([self._part_of_report, known, newer])
            (now_us,) = self.registers.read("sensor_t_us")
        words, self._part_of_report = np.split(words, [len(words) - len(words) % len(layouts)])
        wrap = largest(layouts[0], "t_us")
        self.sensor_t_us += now_us - self.sensor_t_us & wrap
        reports = _decode(layouts, words)
        reports["t_us"] = self.sensor_t_us - (self.sensor_t_us - reports["t_us"] & wrap)
        return reports

    def counters(self) -> dict[str, int]:
        """While events flow, each is read a moment after the one before."""
        return dict(zip(_COUNTERS, self.registers.read(*_COUNTERS), strict=True))

    @property
    def latency_cycles(self) -> int:
        """From filtered event to class, as the engine measured it on its first kept event."""
        return self.registers.read("latency_cycles")[0]

    def _is_report(self, words: np.ndarray) -> np.ndarray:
        return field(self.manifest["layouts"]["result"], words, "is_report").astype(bool)

    def _answer(self, inputs: np.ndarray) -> np.ndarray:
        words = self.exchange(inputs)
        # Where a report comes among the results depends on the stalls.
        return words[np.argsort(self._is_report(words), kind="stable")]

    def _loading(self, bundle: Bundle) -> list[Write]:
        starts = np.flatnonzero(np.diff(bundle.writes[:, 0].astype(np.int64)) != 1) + 1
        accesses = []
        for run in np.split(bundle.writes, starts):
            accesses.append(self.registers.writing("load_address", run[:1, 0]))
            accesses.append(self.registers.writing("load_data", run[:, 1]))
        return accesses

    def _stop_transfers(self) -> None:
        self.sensor_t_us = None
        self.stream.stop()

    def _restart(self) -> None:
        super()._restart()
        self.stream.start()
        self._silences = Silences(_LONGEST_EXPIRY_US)


def _decode(layouts: list[Layout], words: np.ndarray) -> np.ndarray:
    """A row for each `len(layouts)` words."""
    columns = {
        name: (part, layout)
        for part, layout in enumerate(layouts)
        for name in layout
        if name not in _FRAMING_FIELDS
    }
    types = [(name, _type(largest(layout, name))) for name, (_, layout) in columns.items()]
    rows = np.empty(len(words) // len(layouts), types)
    for name, (part, layout) in columns.items():
        rows[name] = field(layout, words[part :: len(layouts)], name)
    return rows


def _type(largest_value: int) -> np.dtype:
    if largest_value == 1:
        return np.dtype(bool)
    return np.min_scalar_type(largest_value) if largest_value < 1 << 16 else np.dtype("i8")
