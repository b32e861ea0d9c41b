"""Detection on unseen simulated scenes, and on real objects moved over real clutter."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, data_folder, work_folder
from tectum.events.data.boxes import EventBoxes
from tectum.events.data.dataset import open_dataset
from tectum.events.data.samples import SAMPLE_EVENTS, holdout_start
from tectum.events.evaluation import evaluate
from tectum.events.params import EventParams
from tectum.events.recording import open_recording
from tectum.events.simulator import SENSOR, Flight, write_flights
from tectum.events.stages.filters import Filters
from tectum.events.stream import Sensor, join_events, merge_events
from tectum.events.training import train
from tectum.files.model_file import BACKGROUND

_OBJECT_SENSOR = Sensor(128, 128)
_BOX_EVERY_US = 20_000
_BOX_SPAN_US = 150_000
_BOX_MARGIN_PX = 3
_ORBIT_PX = np.array([72, 45])
_ORBIT_S = 6


def measure() -> Iterator[Figure]:
    simulated = work_folder() / "flights"
    write_flights(simulated / "train", range(48), 0.4)
    write_flights(simulated / "test", range(2000, 2020), 0.6)
    yield from _figures("simulated", simulated)
    moved = work_folder() / "moved"
    write_moved_objects(moved / "train", (0, 0.8), (0, 0.7), seed=0)
    write_moved_objects(moved / "test", (0.8, 1), (0.7, 1), seed=1000)
    yield from _figures("moved objects", moved)


def _figures(name: str, folder: Path) -> Iterator[Figure]:
    yield Figure(f"{name}: centroid of all events, in the box", _centroid_hits(folder), "")
    for preset in "default", "paper-fpga":
        figures = evaluate(train(folder, preset), folder).figures()
        for key in "precision", "recall", "precision_with_class", "recall_with_class":
            yield Figure(f"{name}, {preset}: {key}", figures[key], "")
        yield Figure(f"{name}, {preset}: box_overlap", figures["box_overlap"], "")
        yield Figure(f"{name}, {preset}: windows", figures["windows_with_object"], "")


def _centroid_hits(folder: Path) -> float:
    dataset, hits = open_dataset(folder, "test"), []
    for index, recording in enumerate(dataset.recordings):
        if dataset.classes[dataset.labels[index]] != BACKGROUND and (boxes := dataset.boxes[index]):
            events = recording.read()
            windows = events[: len(events) - len(events) % SAMPLE_EVENTS].reshape(-1, SAMPLE_EVENTS)
            x, y = windows["x"].mean(axis=1), windows["y"].mean(axis=1)
            hits.append(boxes.contains(windows["t_us"][:, -1], x, y))
    return float(np.concatenate(hits).mean())


def write_moved_objects(
    folder: Path, object_part: tuple[float, float], clutter_part: tuple[float, float], seed: int
) -> None:
    """A part of each object's recording, carried round an ellipse over a part of the clutter."""
    events, random = data_folder() / "events", np.random.default_rng(seed)
    clutter = _part(events / "formats" / "davis240.aedat", clutter_part)
    for path in sorted((events / "objects").glob("*/*.aedat")):
        label = path.parent.name
        flight = _moved(_part(path, object_part), label, random)
        under = _looped(clutter, flight.events["t_us"][-1])
        both = merge_events([under, flight.events])
        Flight(both, flight.boxes).save(folder / label / "moved.npy")
    nothing = EventBoxes(np.zeros(1, np.int64), np.zeros((1, 4)), np.array([BACKGROUND]))
    Flight(under, nothing).save(folder / BACKGROUND / "clutter.npy")


def _part(path: Path, shares: tuple[float, float]) -> np.ndarray:
    events = open_recording(path).read()
    events = events[slice(*(holdout_start(len(events), 1 - share) for share in shares))]
    events["t_us"] -= events["t_us"][0]
    return events


def _looped(clutter: np.ndarray, duration_us: int) -> np.ndarray:
    period_us = clutter["t_us"][-1] + 1
    looped = join_events([clutter] * int(duration_us // period_us + 1))
    looped["t_us"] += np.arange(len(looped)) // len(clutter) * period_us
    return looped[: np.searchsorted(looped["t_us"], duration_us)]


def _moved(events: np.ndarray, label: str, random: np.random.Generator) -> Flight:
    """The true box holds the middle 96% of the filtered events each way, plus a margin.

    The noise outside it is left behind, for its square would give the object away.
    """
    t_us = np.arange(0, events["t_us"][-1], _BOX_EVERY_US)
    _, kept = Filters(EventParams(_OBJECT_SENSOR, 2))(events)
    spans = np.searchsorted(kept["t_us"], t_us[:, None] + [-_BOX_SPAN_US, _BOX_SPAN_US])
    points = np.column_stack([kept["x"], kept["y"]])
    corners = np.array([np.quantile(points[a:b], [0.02, 0.98], axis=0) for a, b in spans])
    first, last = np.rint(corners[:, 0] - _BOX_MARGIN_PX), np.rint(corners[:, 1] + _BOX_MARGIN_PX)
    labels, sizes = np.full(len(t_us), label), last - first + 1
    own = EventBoxes(t_us, np.hstack([first, sizes]), labels)
    events = events.compress(own.contains(events["t_us"], events["x"], events["y"]))

    angle = 2 * np.pi * (random.random() + random.choice([-1, 1]) * t_us / 1e6 / _ORBIT_S)
    centres = np.array(SENSOR) / 2 + _ORBIT_PX * np.column_stack([np.cos(angle), np.sin(angle)])
    shifts = np.rint(centres - (first + last).mean(axis=0) / 2).astype(int)
    x, y = shifts[np.searchsorted(t_us, events["t_us"], "right") - 1].T + np.stack(
        [events["x"], events["y"]]
    )
    events["x"], events["y"] = x, y
    in_view = (events["x"] < SENSOR.width) & (events["y"] < SENSOR.height)
    return Flight(events[in_view], EventBoxes(t_us, np.hstack([first + shifts, sizes]), labels))
