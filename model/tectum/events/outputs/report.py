"""An evaluation as a table for the terminal, and as a picture."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from tectum.events.evaluation import EventEvaluation
from tectum.files.output import atomic_file
from tectum.files.plots import SUFFIXES, check_plot_name, save_plot

_TEXTS = (".txt", ".md")
_MOST_NUMBERED_CLASSES = 20
# Within a word, an underscore is plain text.
_MARKUP = r"[\\|`*~<>\[\]&$]|(?<![^\W_])_|_(?![^\W_])"


def check_report_name(path: str | Path) -> None:
    check_plot_name(path, SUFFIXES + _TEXTS)


def report_text(evaluation: EventEvaluation, *, markdown: bool = False) -> str:
    """The headline, then a row for each true class with its samples by answer."""
    figures = evaluation.figures()
    shown = len(evaluation.classes) if len(evaluation.classes) <= _MOST_NUMBERED_CLASSES else 0
    rows = [["true class", *evaluation.classes[:shown], "precision", "recall"]]
    for (name, own), counts in zip(figures["per_class"].items(), figures["confusion"], strict=True):
        rows.append(
            [name, *map(str, counts[:shown]), _share(own["precision"]), _share(own["recall"])]
        )
    rows = [[_escaped(cell, markdown) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    table = ["| " + " | ".join(map(str.rjust, row, widths, strict=True)) + " |" for row in rows]
    return "\n".join([*_headline(figures), "", *table])


def write_report(evaluation: EventEvaluation, path: str | Path) -> None:
    check_report_name(path)
    if Path(path).suffix.lower() in _TEXTS:
        text = report_text(evaluation, markdown=Path(path).suffix.lower() == ".md")
        with atomic_file(path) as temporary:
            temporary.write_text(text + "\n", encoding="utf-8")
    else:
        save_plot(_picture(evaluation), path)


def _escaped(cell: str, markdown: bool) -> str:
    """So that a class name neither breaks the table nor is taken for markup."""
    cell = "".join(letter if letter.isprintable() else " " for letter in cell)
    return re.sub(_MARKUP if markdown else r"\|", r"\\\g<0>", cell)


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _headline(figures: dict[str, Any]) -> list[str]:
    lines = [
        f"accuracy: {_share(figures['accuracy'])} of {figures['samples']:,} samples "
        f"({_share(figures['float_accuracy'])} with float weights)"
    ]
    if "precision" in figures:
        lines.append(
            f"detection: precision {figures['precision']:.3f}, recall {figures['recall']:.3f}, "
            f"box overlap {figures['box_overlap']:.2f}"
        )
    if "nmotda" in figures:
        lines.append(
            f"objects: NMOTDA {figures['nmotda']:.3f}, at an overlap of 0.5 "
            f"{figures['nmotda_iou_50']:.3f}, class-blind {figures['class_blind']:.3f}"
        )
    return lines


def _picture(evaluation: EventEvaluation) -> Any:
    from matplotlib.figure import Figure  # slow to import, and the table needs none

    figures, confusion, names = evaluation.figures(), evaluation.confusion, evaluation.classes
    side, places = max(4.5, 0.14 * len(names) + 3), np.arange(len(names))
    figure = Figure(figsize=(side + 5, side + 1), layout="constrained")
    matrix, bars = figure.subplots(1, 2, width_ratios=[side, 3], sharey=True)
    figure.suptitle("\n".join(_headline(figures)))
    shares = confusion / confusion.sum(axis=1, keepdims=True).clip(1)
    matrix.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    matrix.set(xlabel="answer", ylabel="true class")
    matrix.set_xticks(places, names, rotation=90, parse_math=False)
    matrix.set_yticks(places, names, parse_math=False)
    if len(names) <= _MOST_NUMBERED_CLASSES:
        for row, column in np.argwhere(confusion):
            colour = "white" if shares[row, column] > 0.5 else "black"
            matrix.text(column, row, confusion[row, column], ha="center", va="center", color=colour)
    for shift, key in (-0.2, "precision"), (0.2, "recall"):
        values = [own[key] or 0 for own in figures["per_class"].values()]
        bars.barh(places + shift, values, 0.4, label=key)
    bars.set(xlim=(0, 1))
    bars.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return figure
