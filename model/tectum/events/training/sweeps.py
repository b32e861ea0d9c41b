"""The paper's sweeps of the software presets (figures 6 and 7), by cross-validation."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from tectum.errors import TectumError
from tectum.events.data.dataset import Dataset
from tectum.events.training.corpus import Corpus
from tectum.events.training.software_presets import learn_pyramid, validate
from tectum.files.output import atomic_file
from tectum.files.plots import check_plot_name, save_plot
from tectum.parallel import spread, workers

# Every sweep but the last keeps to a small codebook, which is quick.
_WORDS = 500
_SWEEPS = (
    ("pca-rect", "grid", (3, 5, 7, 9, 11)),
    ("pca-rect", "subsample", (1, 2, 4, 8)),
    ("pca-rect", "components", (2, 5, 10, 20, 60)),
    ("vpca-rect", "first_words", (3, 6, 12, 32, 150)),
    ("pca-rect", "words", (20, 100, _WORDS, 3000)),
)


class Point(NamedTuple):
    preset: str
    axis: str
    value: float
    accuracy: float


def write_sweeps(
    dataset: Dataset, path: str | Path, *, holdout: float | None = None, jobs: int | None = None
) -> list[Point]:
    check_plot_name(path)
    with atomic_file(path) as temporary, workers(jobs):
        held = Corpus.of_dataset(dataset, holdout).held()
        if len(held.folds) < 2:
            raise TectumError(f"{dataset.folder} has too little to validate on. Record more.")
        trials = [(held, preset, name, v) for preset, name, values in _SWEEPS for v in values]
        points = list(spread(_point, trials, "Sweeping"))
        save_plot(_plot(points, held.clips), temporary)
    return points


def _point(held: Corpus, preset: str, name: str, value: int) -> Point:
    pyramid = learn_pyramid(held, preset == "vpca-rect", {"words": _WORDS, name: value}, 0)
    descriptor = pyramid.descriptor
    axis, shown = {
        "grid": ("grid, cells a side", value),
        "subsample": ("radius, pixels", descriptor.grid * value / 2),
        "words": ("codebook size", pyramid.words),
    }.get(name, ("components", descriptor.centres.shape[1]))
    return Point(preset, axis, shown, validate(held, pyramid, 0).accuracy)


def _plot(points: Sequence[Point], samples: int) -> Figure:
    axes_names = list(dict.fromkeys(point.axis for point in points))
    figure = Figure(figsize=(11, 3.1), layout="constrained")
    panels = figure.subplots(1, len(axes_names), sharey=True)
    for panel, axis in zip(panels, axes_names, strict=True):
        own = [point for point in points if point.axis == axis]
        for preset in dict.fromkeys(point.preset for point in own):
            curve = sorted((p.value, 100 * p.accuracy) for p in own if p.preset == preset)
            panel.plot(*zip(*curve, strict=True), "o-", label=preset)
        panel.set_xlabel(axis)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("accuracy, %")
    panels[0].set_xticks(_SWEEPS[0][2])
    panels[2].legend()
    panels[3].set_xscale("log")
    figure.suptitle(
        f"Cross-validation on {samples:,} training samples; {_WORDS} words unless swept"
    )
    return figure
