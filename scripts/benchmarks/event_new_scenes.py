"""Real objects in scenes that training has not seen: changed, smaller, in pairs, and strangers.

Five of the seven objects are trained on, without the last fifth of each recording. Everything
here was also used to choose the training's settings, so these are validation figures.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

import tectum
from benchmarks.harness import Figure, data_folder, made
from tectum.events.data.samples import holdout_start
from tectum.events.recording import open_recording
from tectum.events.stream import Sensor, make_events, merge_events

PRESETS = ("default", "scene")
KNOWN = ("knife", "mouse", "mug", "phone", "scissors")
LEFT_OUT = ("box", "pencil")

_SENSOR = Sensor(128, 128)
_SIDE = _SENSOR.width
_HOLDOUT = 0.2
# No object comes this near the left edge, so what fires there is noise.
_BARE_COLUMNS = 8

# What a report found: each object's class and confidence.
Report = list[tuple[str, float]]


def measure() -> Iterator[Figure]:
    for preset in PRESETS:
        yield from figures(trained(preset), preset)


def trained(preset: str) -> Any:
    """The model, from an earlier run if there is one."""
    recordings = [_read(f"objects/{name}/recording") for name in KNOWN]

    def train(path: Any) -> None:
        options: dict[str, Any] = {"preset": preset, "holdout": _HOLDOUT, "sensor": _SENSOR}
        tectum.events.train(recordings, KNOWN, **options).save(path)

    return tectum.load(made(f"five-objects-{preset}.tectum", train))


def figures(model: Any, preset: str) -> Iterator[Figure]:
    """A report is right if it finds what is there and nothing else. Recordings count equally."""
    sightings: list[tuple[float, bool]] = []
    for name, scenes in _scenes():
        shares: list[float] = []
        for events, present in scenes:
            reports = _reports(model.run(events))
            found = [sorted(label for label, _ in report) for report in reports]
            right = [labels == sorted(present) for labels in found]
            shares.append(float(np.mean(right)) if right else float(not present))
            sightings += [(sure, label in present) for each in reports for label, sure in each]
        if present:
            yield Figure(f"{preset}, {name}: named rightly", 100 * float(np.mean(shares)), "%")
        else:
            yield Figure(f"{preset}, {name}: reported", 100 - 100 * float(np.mean(shares)), "%")
    for name, is_right in ("right", True), ("wrong", False):
        if sure := [confidence for confidence, right in sightings if right == is_right]:
            yield Figure(f"{preset}: mean confidence when {name}", float(np.mean(sure)), "")


def _reports(rows: Iterable[dict[str, Any]]) -> list[Report]:
    """The rows of one time are one report."""
    reports: dict[int, Report] = defaultdict(list)
    for row in rows:
        if row["status"] in ("found", "nothing"):
            found = row["status"] == "found"
            reports[row["t_us"]] += [(row["label"], row["confidence"] or 0)] * found
    return list(reports.values())


def _scenes() -> Iterator[tuple[str, list[tuple[np.ndarray, Sequence[str]]]]]:
    """Each stand-in's recordings, with the known objects that each shows."""
    fifths = {name: _last_fifth(name) for name in KNOWN}
    changes: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "the last fifth": lambda events: events,
        "seen from the side": _from_the_side,
        "on a duller sensor": _duller,
        "half the size, every event": lambda events: _halved(events, _SIDE // 4),
        "twice as far away": _further,
    }
    for title, change in changes.items():
        yield title, [(change(events), [name]) for name, events in fifths.items()]
    for name in "knife", "phone":
        yield f"the {name} recorded anew", [(_read(f"objects_again/{name}/recording"), [name])]
    pairs = combinations(KNOWN, 2)
    yield "two objects at once", [(_pair(fifths[a], fifths[b]), [a, b]) for a, b in pairs]
    yield "classes left out", [(_read(f"objects/{name}/recording"), []) for name in LEFT_OUT]
    strangers = "pendulum", "screwdriver"
    yield "strangers", [(_read(f"objects_again/strangers/{name}"), []) for name in strangers]


@cache
def _read(name: str) -> np.ndarray:
    return open_recording(data_folder() / "events" / f"{name}.aedat").read()


def _last_fifth(name: str) -> np.ndarray:
    events = _read(f"objects/{name}/recording")
    events = events[holdout_start(len(events), _HOLDOUT) :].copy()
    events["t_us"] -= events["t_us"][0]
    return events


def _placed(events: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    in_view = (x >= 0) & (x < _SIDE) & (y >= 0) & (y < _SIDE)
    return make_events(events["t_us"][in_view], x[in_view], y[in_view], events["p"][in_view])


def _from_the_side(events: np.ndarray) -> np.ndarray:
    """In perspective, elsewhere in the image, and half as fast again."""
    within = np.random.default_rng(0).random((2, len(events)))
    x, y = (events[axis] + part - _SIDE / 2 for axis, part in zip("xy", within, strict=True))
    depth = 1 + 0.4 * x / _SIDE
    moved = _placed(events, 0.85 * x / depth + _SIDE / 2 + 14, y / depth + _SIDE / 2 - 12)
    moved["t_us"] = moved["t_us"] * 2 // 3
    return moved


def _duller(events: np.ndarray) -> np.ndarray:
    """Higher contrast thresholds: each pixel fires two of three ON events, and half of its OFF."""
    source = (events["y"].astype(int) * _SIDE + events["x"]) * 2 + events["p"]
    order = np.argsort(source, kind="stable")
    turn = np.empty(len(events), int)
    turn[order] = np.arange(len(events))
    return events[np.where(events["p"], turn % 3, turn % 2) > 0]


def _halved(events: np.ndarray, left: int) -> np.ndarray:
    return _placed(events, events["x"] // 2 + left, events["y"] // 2 + _SIDE // 4)


def _further(events: np.ndarray) -> np.ndarray:
    """One pixel of each four sees the object, each in turn. The rest of the sensor sees noise."""
    span_us, random = events["t_us"][-1] + 1, np.random.default_rng(0)
    turn = events["x"] % 2 + events["y"] % 2 * 2
    small = _halved(events, _SIDE // 4)
    small["t_us"] += turn * span_us
    count = 4 * np.count_nonzero(events["x"] < _BARE_COLUMNS) * _SIDE // _BARE_COLUMNS
    t_us, x, y, p = random.integers(0, (4 * span_us, _SIDE, _SIDE, 2), (count, 4)).T
    outside = np.maximum(abs(x + 0.5 - _SIDE / 2), abs(y + 0.5 - _SIDE / 2)) > _SIDE // 4
    return merge_events([small, make_events(t_us, x, y, p)[outside]])


def _pair(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each at half the size, side by side, for as long as both last."""
    both = merge_events([_halved(left, 0), _halved(right, _SIDE // 2)])
    return both[both["t_us"] <= min(left["t_us"][-1], right["t_us"][-1])]
