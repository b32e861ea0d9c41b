"""Training the detectors: Algorithm 2's landmarks, and the box detector with its settings."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tectum.events.params import MAX_EXPIRY_US, MAX_WINDOW, MIN_WINDOW, EventParams
from tectum.events.stages.heat_map import locate, moments
from tectum.events.training import landmarks
from tectum.events.training.corpus import FOLDS, Corpus, EventClip
from tectum.events.training.histograms import FrontEnd
from tectum.events.training.settings import Settings
from tectum.events.training.variations import with_copies
from tectum.integers import divide_up
from tectum.parallel import spread
from tectum_firmware.overlap import paired_ious

LONGEST_WINDOW = 10_000
_USUAL_WINDOW_US = 300_000
_EXPIRY_US = (400_000, 1_500_000)
_ROOM = 1.25
_HEAT_CELLS = (1, 2, 4, 8, 16, 32)
_MOST_HEAT_COLUMNS = 32
_RADII = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16)
_TUNING_WINDOWS = 240
_SHARES = (0.04, 0.1, 0.2, 0.3, 0.45, 0.65)


class _Window(NamedTuple):
    """The last kept events of a clip, and the true box at its end in the field's pixels."""

    x: np.ndarray
    y: np.ndarray
    marks: np.ndarray
    label: int
    box: np.ndarray | None


def heat_cell_for(params: EventParams, detect_window: int, pinned: Settings) -> EventParams:
    """`params` with the box detector, on the finest grid that this window has time to scan."""
    cells = [cell for cell in _HEAT_CELLS if max(params.field) <= _MOST_HEAT_COLUMNS * cell]
    for cell in [pinned["heat_cell"]] if "heat_cell" in pinned else cells or _HEAT_CELLS[-1:]:
        boxed = replace(params, detector="box", heat_cell=cell, detect_window=MAX_WINDOW)
        if boxed.min_detect_window <= detect_window:
            break
    return replace(boxed, detect_window=max(detect_window, boxed.min_detect_window))


def train_paper_detector(corpus: Corpus, front: FrontEnd) -> np.ndarray:
    return _shaped(landmarks.paper_landmarks(_matches(corpus, front).sum(axis=0)), front.params)


def train_box_detector(
    corpus: Corpus, front: FrontEnd, variations: Sequence[str], pinned: Settings, seed: int
) -> tuple[EventParams, np.ndarray]:
    """Landmarks from two folds pick the settings on the third, where there are boxes."""
    by_fold = _matches(corpus, front, variations, seed)
    windows, params = _windows(corpus, front, pinned)
    choice: dict[str, Any] = {
        "share": 0.45,
        "votes": (params.trees + 1) // 2,
        "radius": max(max(params.heat_grid) // 4, 1),
        "floor_shift": 5,
        "heat_cell": params.heat_cell,
        "detect_window": params.detect_window,
    }
    choice |= {name: pinned[name] for name in ("votes", "radius", "floor_shift") if name in pinned}
    boxed = [window for window in windows if window.box is not None]
    if boxed:
        matches = by_fold[:-1].sum(axis=0) if by_fold[:-1].any() else by_fold[-1]
        choice = _tune(boxed, matches, params, choice, pinned)

    matches, share = by_fold.sum(axis=0), choice.pop("share")
    marked = landmarks.covering_landmarks(matches, share)
    params = replace(params, **choice)
    # Half the mass of the faintest real sightings.
    masses = [_mass(window, marked, params) for window in windows] or [0]
    min_mass = pinned.get("min_mass", max(int(np.quantile(masses, 0.02) / 2), 1))
    return replace(params, min_mass=min_mass), _shaped(marked, params)


def _shaped(marked: np.ndarray, params: EventParams) -> np.ndarray:
    return marked.reshape(params.trees, params.classes, params.words, params.planes)


def _marks(front: FrontEnd, events: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    fates, kept, words = front.words(events)
    return fates, kept, words * 2 + kept["p"][:, None] if front.params.polarity else words


def _matches(
    corpus: Corpus, front: FrontEnd, variations: Sequence[str] = (), seed: int = 0
) -> np.ndarray:
    """By fold, tree, class and mark."""
    jobs = [(batch, front, variations, (seed, i)) for i, batch in enumerate(corpus.batches)]
    return np.sum(list(spread(_batch_matches, jobs, "Finding landmarks", local=True)), axis=0)


def _batch_matches(
    clips: Iterable[EventClip], front: FrontEnd, variations: Sequence[str], seed: tuple[int, int]
) -> np.ndarray:
    params, random = front.params, np.random.default_rng(seed)
    seen: list[list[landmarks.Seen]] = [[] for _ in range(FOLDS)]
    for clip in clips:
        for copy in with_copies(clip, variations, min(len(variations), 1), random, params.sensor):
            fates, _, marks = _marks(front, copy.events)
            seen[clip.fold].append(landmarks.Seen.of(fates, marks, clip.label, copy.inside))
    size = params.trees, params.classes, params.words * params.planes
    return np.array([landmarks.count_matches(fold, *size) for fold in seen])


def _windows(
    corpus: Corpus, front: FrontEnd, pinned: Settings
) -> tuple[list[_Window], EventParams]:
    """Windows of the last fold, and the window and expiry that suit the rate of events."""
    objects = [clip for clip in corpus if clip.label != corpus.background] or list(corpus)
    last_fold = max(clip.fold for clip in objects)
    clips = [clip for clip in objects if clip.fold == last_fold]
    clips = clips[:: divide_up(len(clips), _TUNING_WINDOWS)]
    marked = [_marks(front, clip.events)[1:] for clip in clips]
    lengths = np.array([max(len(kept), 1) for kept, _ in marked])
    durations_us = np.array([np.ptp(clip.events["t_us"]) for clip in clips])
    slow_us_an_event = max(np.quantile(durations_us / lengths, 0.95), 1e-3)

    # Halving keeps to a few sizes, so that similar models share their hardware.
    size = LONGEST_WINDOW if corpus.boxed else LONGEST_WINDOW // 2
    longest = min(np.quantile(lengths, 0.1), _USUAL_WINDOW_US / slow_us_an_event)
    while size > longest and size // 2 >= MIN_WINDOW:
        size //= 2
    params = heat_cell_for(front.params, pinned.get("detect_window", size), pinned)
    expiry_us = round(np.clip(4 * params.detect_window * slow_us_an_event, *_EXPIRY_US), -4)
    if not corpus.continuous:  # An expiry would make the engine forget the start of a sample.
        slowest_us = np.quantile([_longest_window_us(kept, params) for kept, _ in marked], 0.99)
        expiry_us = np.clip(round(_ROOM * slowest_us, -4), expiry_us, MAX_EXPIRY_US)
    params = replace(params, expiry_us=pinned.get("expiry_us", int(expiry_us)))

    windows, last = [], slice(-params.detect_window, None)
    for clip, (kept, marks) in zip(clips, marked, strict=True):
        box = None
        if clip.boxes is not None:
            box = clip.boxes.at(clip.events["t_us"][-1:])[0] - (*params.view[:2], 0, 0)
            box /= params.downscale
        windows.append(_Window(kept["x"][last], kept["y"][last], marks[last], clip.label, box))
    return windows, params


def _longest_window_us(kept: np.ndarray, params: EventParams) -> int:
    t_us = kept["t_us"]
    return int(np.diff(np.append(t_us[:: params.detect_window], t_us[-1:])).max(initial=0))


def _landmarks_in(
    window: _Window, marked: np.ndarray, params: EventParams
) -> tuple[np.ndarray, np.ndarray]:
    last = slice(-params.detect_window, None)
    ayes = np.zeros(len(window.x[last]), np.uint8)
    for tree, marks in enumerate(window.marks[last].T):
        ayes += marked[tree, window.label].take(marks)
    chosen = np.flatnonzero(ayes >= params.votes)
    return window.x[last][chosen], window.y[last][chosen]


def _mass(window: _Window, marked: np.ndarray, params: EventParams) -> float:
    return moments(*_landmarks_in(window, marked, params), params).mass


def _merit(windows: Sequence[_Window], marked: np.ndarray, params: EventParams) -> float:
    """The share of points in their true box, plus half the mean overlap of the boxes."""
    found, true = np.zeros((len(windows), 6)), np.array([window.box for window in windows])
    for row, window in zip(found, windows, strict=True):
        place = locate(*_landmarks_in(window, marked, params), params)
        row[:] = (place.x, place.y, *place.box) if place and place.box else -1
    found[:, 4:] -= found[:, 2:4]
    hits = ((found[:, :2] >= true[:, :2]) & (found[:, :2] < true[:, :2] + true[:, 2:])).all(axis=1)
    return float(hits.mean() + paired_ious(found[:, 2:], np.nan_to_num(true)).mean() / 2)


def _tune(
    windows: Sequence[_Window],
    matches: np.ndarray,
    params: EventParams,
    choice: dict[str, Any],
    pinned: Settings,
) -> dict[str, Any]:
    marked = {share: landmarks.covering_landmarks(matches, share) for share in _SHARES}
    merits: dict[tuple[Any, ...], float] = {}

    def merit(candidate: dict[str, Any]) -> float:
        if (key := tuple(candidate.values())) not in merits:
            fields = {name: value for name, value in candidate.items() if name != "share"}
            merits[key] = _merit(windows, marked[candidate["share"]], replace(params, **fields))
        return merits[key]

    cells = [cell for cell in _HEAT_CELLS if cell >= params.heat_cell][:2]
    widest = max(params.field) // 2
    sizes = params.detect_window, max(params.detect_window // 2, params.min_detect_window)
    # Settings that pull against each other move together.
    axes: list[list[dict[str, Any]]] = [
        [{"share": s, "votes": v} for s in _SHARES for v in range(1, params.trees + 1)],
        [{"heat_cell": c, "radius": r} for c in cells for r in _RADII if r * c <= widest],
        [{"floor_shift": shift} for shift in range(3, 8)],
        [{"detect_window": size} for size in sizes],
    ]
    fixed = {name: choice[name] for name in choice if name in pinned}
    for axis in 2 * axes:
        choice = max([choice, *(choice | change | fixed for change in axis)], key=merit)
    return choice
