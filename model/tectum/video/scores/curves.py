"""The probability of detection against false positives per image, as in the paper's Figure 11."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from tectum.files.plots import save_plot
from tectum.video.scores.matching import match
from tectum.video.scores.scoring import Trial


class Curve(NamedTuple):
    """A point for each threshold, from the highest score down."""

    thresholds: np.ndarray
    fppi: np.ndarray
    pd: np.ndarray


def curve(trials: Sequence[Trial], iou: float, label: str | None = None) -> Curve:
    """Of one class or, for None, of all objects whatever they are called."""
    rows, objects = [], 0
    for truth, found, _ in trials:
        if label is None:
            truth = replace(truth, label=np.array("", object))
        else:
            truth, found = truth[(truth.label == label) | truth.ignore], found[found.label == label]
        rows.append(np.column_stack([found.score, *match(truth, found, iou)[0][:2]]))
        objects += int((~truth.ignore).sum())
    table = np.vstack(rows)
    scores, hit, false = table[np.argsort(-table[:, 0], kind="stable")].T
    last = np.diff(scores, append=-np.inf) != 0
    frames = sum(trial.frames for trial in trials)
    return Curve(scores[last], false.cumsum()[last] / frames, hit.cumsum()[last] / objects)


def plot_curves(trials: Sequence[Trial], iou: float, path: str | Path) -> None:
    labels = sorted({name for t in trials for name in t.truth.label[~t.truth.ignore] if name})
    figure = Figure(figsize=(6, 4.2), layout="constrained")
    axes = figure.subplots()
    lines = []
    for label in (*labels, None):
        _, fppi, pd = curve(trials, iou, label)
        style = {"color": "black", "linestyle": "--"} if label is None else {}
        lines += axes.plot(fppi, pd, marker="o", markevery=[-1] if len(pd) else None, **style)
    axes.set_xscale("symlog", linthresh=0.01)
    axes.set(xlabel="False positives per image", ylabel=f"Pd at an overlap of {iou:g}")
    axes.set(xlim=(0, max(axes.get_xlim()[1], 1)), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, [*labels, "any class"], loc="lower right").get_texts():
        text.set_parse_math(False)
    save_plot(figure, path)
