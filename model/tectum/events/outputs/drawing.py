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
    """The kept events of a short time, the class after them, and the report that then holds."""

    events: np.ndarray
    is_landmark: np.ndarray
    label: int | None
    report: np.void | None


def write_video(
    path: str | Path,
    classes: Sequence[str],
    sensor: Sensor,
    chunks: Iterable[tuple[np.ndarray, Answers]],
) -> None:
    """An MP4 in the stream's own time, with the events beside the heat map."""
    with video_writer.write_video(path, FPS) as write:
        for snapshot in snapshots(chunks):
            write(np.hstack(draw(snapshot, classes, sensor)))


def snapshots(chunks: Iterable[tuple[np.ndarray, Answers]]) -> Iterator[Snapshot]:
    """One for each frame. An event that is out of order joins the frame of those before it."""
    playback, shown = Playback(), 0
    parts = [Snapshot(np.empty(0, EVENT), np.empty(0, np.bool_), None, None)]
    for events, answers in chunks:
        frames = playback(events["t_us"]) // _FRAME_US
        kept_rows = np.flatnonzero(answers.fates == Fate.KEPT)
        for start, stop in pairwise([*np.flatnonzero(np.diff(frames, prepend=-1)), len(events)]):
            for _ in range(frames[start] - shown):
                yield _joined(parts)
                parts = [parts[0]._replace(label=parts[-1].label, report=parts[-1].report)]
            shown = frames[start]
            own = slice(*np.searchsorted(kept_rows, [start, stop]))
            label = answers.labels[own.stop - 1] if own.stop > own.start else parts[-1].label
            report = parts[-1].report
            if reported := np.searchsorted(answers.report_rows, stop):
                report, row = answers.reports[reported - 1], answers.report_rows[reported - 1]
                if report["expired"] and np.searchsorted(kept_rows, row) == own.stop:
                    label = None
            parts.append(Snapshot(events[kept_rows[own]], answers.is_landmark[own], label, report))
    yield _joined(parts)


def _joined(parts: Sequence[Snapshot]) -> Snapshot:
    return parts[-1]._replace(
        events=join_events([part.events for part in parts]),
        is_landmark=np.concatenate([part.is_landmark for part in parts]),
    )


def draw(
    snapshot: Snapshot, classes: Sequence[str], sensor: Sensor, panel_px: int = _PANEL_PX
) -> tuple[np.ndarray, np.ndarray]:
    """Two BGR panels: the events with the class, and the landmarks' heat with the place."""
    scale = max(panel_px / max(sensor), 0.5)
    size = max(round(sensor.width * scale), 1), max(round(sensor.height * scale), 1)
    x, y, p = (snapshot.events[name] for name in "xyp")
    scene = np.full((*sensor[::-1], 3), _GREY[0], np.uint8)
    scene[y, x] = _OFF_AND_ON[p]
    scene = cv2.resize(scene, size, interpolation=cv2.INTER_NEAREST_EXACT)

    counts = np.zeros(sensor[::-1], np.float32)
    np.add.at(counts, (y[snapshot.is_landmark], x[snapshot.is_landmark]), 1)
    counts = cv2.GaussianBlur(cv2.resize(counts, size), (0, 0), panel_px / 120)
    levels = 255 * np.sqrt(counts / max(counts.max(), 0.3))
    heat = cv2.applyColorMap(levels.astype(np.uint8), cv2.COLORMAP_INFERNO)

    report, name = snapshot.report, "" if snapshot.label is None else classes[snapshot.label]
    if report is None:
        place = "no report yet"
    elif report["found"]:
        place = f"{classes[report['label']]} at {report['x']}, {report['y']}"
        place += f" ({report['confidence'] / 256:.0%})" if report["box_w"] else ""
        for panel in scene, heat:
            _mark(panel, report, scale)
    else:
        place = "expired" if report["expired"] else "nothing here"
    return captioned(scene, f"class: {name}"), captioned(heat, place)


def outline(panel: np.ndarray, box: np.ndarray, sensor: Sensor) -> None:
    """Add a true box to a panel of `draw`."""
    scaled = np.rint(box * panel.shape[1] / sensor.width).astype(int)
    scaled[1] += _CAPTION_PX
    cv2.rectangle(panel, scaled.tolist(), _YELLOW, 1)


def _mark(panel: np.ndarray, report: np.void, scale: float) -> None:
    point = [round((report[axis] + 0.5) * scale) for axis in "xy"]
    cv2.drawMarker(panel, point, _GREEN, cv2.MARKER_CROSS, 18, 2)
    if report["box_w"]:
        box = [round(int(report[f"box_{part}"]) * scale) for part in "xywh"]
        cv2.rectangle(panel, box, _GREEN, 2)


def captioned(panel: np.ndarray, caption: str) -> np.ndarray:
    bar = np.zeros((_CAPTION_PX, panel.shape[1], 3), np.uint8)
    cv2.putText(bar, caption.encode(errors="replace").decode(), (8, 21), _WHITE, _FONT, 17)
    return np.vstack([bar, panel])
