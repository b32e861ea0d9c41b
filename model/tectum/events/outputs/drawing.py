"""Pictures of a running model: its events, landmarks, class, and where it puts the object."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tectum.events.answers import Answers, Fate
from tectum.events.stream import EVENT, Sensor, join_events
from tectum.files import video_writer
from tectum_firmware.playback import Playback

FPS = 30
_FRAME_US = 1_000_000 // FPS
_PANEL_PX = 480
_CAPTION_PX = 30
# Blue, green, red.
_GREY, _WHITE, _GREEN, _YELLOW = (60, 60, 60), (255, 255, 255), (90, 255, 90), (0, 215, 255)
_OFF_AND_ON = np.array([(0, 0, 0), (215, 215, 215)], np.uint8)
_FONT = cv2.FontFace("sans")


class Snapshot(NamedTuple):
    """The kept events of a short time up to `t_us`, and the report that then holds."""

    events: np.ndarray
    is_landmark: np.ndarray
    t_us: int
    report: np.void | None
    others: Sequence[np.void] = ()  # Less sure objects of the same frame.


def write_video(
    path: str | Path,
    classes: Sequence[str],
    sensor: Sensor,
    chunks: Iterable[tuple[np.ndarray, Answers]],
) -> None:
    """An MP4 in the stream's own time, with the events beside the heat map."""
    with video_writer.write_video(path, FPS) as write:
        for snapshot in snapshots(chunks):
            write(side_by_side(snapshot, classes, sensor))


class Snapshots:
    """Cuts a stream into frames. An event that is out of order joins those before it."""

    def __init__(self) -> None:
        self._playback, self._shown = Playback(), 0
        self._parts = [Snapshot(np.empty(0, EVENT), np.empty(0, np.bool_), 0, None)]

    def push(self, events: np.ndarray, answers: Answers) -> Iterator[Snapshot]:
        """The frames that these events end."""
        frames = self._playback(events["t_us"]) // _FRAME_US
        kept_rows = np.flatnonzero(answers.fates == Fate.KEPT)
        for start, stop in pairwise([*np.flatnonzero(np.diff(frames, prepend=-1)), len(events)]):
            for _ in range(frames[start] - self._shown):
                yield (last := self.last())
                none, later_us = slice(0), last.t_us + _FRAME_US
                blank = last._replace(events=last.events[none], is_landmark=last.is_landmark[none])
                self._parts = [blank._replace(t_us=later_us)]
            self._shown = frames[start]
            own = slice(*np.searchsorted(kept_rows, [start, stop]))
            reported = np.searchsorted(answers.report_rows, stop)
            report, others = self._parts[-1][-2:]
            if reported:
                first = np.searchsorted(answers.report_rows, answers.report_rows[reported - 1])
                report, *others = answers.reports[first:reported]
            t_us, kept = int(events["t_us"][stop - 1]), events[kept_rows[own]]
            self._parts.append(Snapshot(kept, answers.is_landmark[own], t_us, report, others))

    def last(self) -> Snapshot:
        """The frame that has not ended yet."""
        return _joined(self._parts)


def snapshots(chunks: Iterable[tuple[np.ndarray, Answers]]) -> Iterator[Snapshot]:
    cutter = Snapshots()
    for events, answers in chunks:
        yield from cutter.push(events, answers)
    yield cutter.last()


def _joined(parts: Sequence[Snapshot]) -> Snapshot:
    return parts[-1]._replace(
        events=join_events([part.events for part in parts]),
        is_landmark=np.concatenate([part.is_landmark for part in parts]),
    )


def side_by_side(snapshot: Snapshot, classes: Sequence[str], sensor: Sensor) -> np.ndarray:
    return np.hstack(draw(snapshot, classes, sensor))


def draw_events(events: np.ndarray, sensor: Sensor, panel_px: int = _PANEL_PX) -> np.ndarray:
    scale = max(panel_px / max(sensor), 0.5)
    size = max(round(sensor.width * scale), 1), max(round(sensor.height * scale), 1)
    scene = np.full((*sensor[::-1], 3), _GREY[0], np.uint8)
    scene[events["y"], events["x"]] = _OFF_AND_ON[events["p"]]
    return cv2.resize(scene, size, interpolation=cv2.INTER_NEAREST_EXACT)


def draw(
    snapshot: Snapshot, classes: Sequence[str], sensor: Sensor, panel_px: int = _PANEL_PX
) -> tuple[np.ndarray, np.ndarray]:
    """Two BGR panels: the events under the answer, and the landmarks' heat under the time."""
    scene = draw_events(snapshot.events, sensor, panel_px)
    size, x, y = scene.shape[1::-1], snapshot.events["x"], snapshot.events["y"]
    counts = np.zeros(sensor[::-1], np.float32)
    np.add.at(counts, (y[snapshot.is_landmark], x[snapshot.is_landmark]), 1)
    counts = cv2.GaussianBlur(cv2.resize(counts, size), (0, 0), panel_px / 120)
    levels = 255 * np.sqrt(counts / max(counts.max(), 0.3))
    heat = cv2.applyColorMap(levels.astype(np.uint8), cv2.COLORMAP_INFERNO)

    answer, stamp = captions(snapshot, classes)
    if snapshot.report is not None and snapshot.report["found"]:
        for panel in scene, heat:
            for report in snapshot.report, *snapshot.others:
                name = f"{classes[report['label']]} {report['track']}" if snapshot.others else ""
                _mark(panel, report, size[0] / sensor.width, name)
    return captioned(scene, answer), captioned(heat, stamp)


def captions(snapshot: Snapshot, classes: Sequence[str]) -> tuple[str, str]:
    """Both tell of the report that is drawn, though another class may lead by now."""
    report, stamp = snapshot.report, f"{snapshot.t_us / 1e6:.3f} s"
    if report is None:
        return "no report yet", stamp
    if report["expired"]:
        return "expired", stamp
    if not report["found"]:
        return f"nothing here (class {classes[report['label']]})", stamp
    if snapshot.others:
        return f"{1 + len(snapshot.others)} objects", stamp
    sureness = f" ({report['confidence'] / 256:.0%})" if report["box_w"] else ""
    return classes[report["label"]] + sureness, f"{stamp}, at {report['x']}, {report['y']}"


def outline(panel: np.ndarray, box: np.ndarray, sensor: Sensor) -> None:
    """Add a true box to a panel of `draw`."""
    scaled = np.rint(box * panel.shape[1] / sensor.width).astype(int)
    scaled[1] += _CAPTION_PX
    cv2.rectangle(panel, scaled.tolist(), _YELLOW, 1)


def _mark(panel: np.ndarray, report: np.void, scale: float, name: str) -> None:
    point = [round((report[axis] + 0.5) * scale) for axis in "xy"]
    cv2.drawMarker(panel, point, _GREEN, cv2.MARKER_CROSS, 18, 2)
    if report["box_w"]:
        box = [round(int(report[f"box_{part}"]) * scale) for part in "xywh"]
        cv2.rectangle(panel, box, _GREEN, 2)
        cv2.putText(panel, _printable(name), (box[0], max(box[1] - 5, 12)), _GREEN, _FONT, 14)


def captioned(panel: np.ndarray, caption: str) -> np.ndarray:
    bar = np.zeros((_CAPTION_PX, panel.shape[1], 3), np.uint8)
    cv2.putText(bar, _printable(caption), (8, 21), _WHITE, _FONT, 17)
    return np.vstack([bar, panel])


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
