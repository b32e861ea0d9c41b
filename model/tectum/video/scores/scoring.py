"""The Neovision2 scores: NMOTDA and WNMOTDA, by class and class-blind."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.progress import say
from tectum.video.data.labels import Boxes, read_boxes
from tectum.video.scores.matching import Matching, match, merged

DEFAULT_IOU = 0.2
STRICT_IOU = 0.5


class Trial(NamedTuple):
    """One clip's truth beside what was found in its `frames` frames."""

    truth: Boxes
    found: Boxes
    frames: int


def read_trial(truth_path: str | Path, found_path: str | Path, frames: int | None = None) -> Trial:
    """Tables leave out frames with no box, so `frames` is else that of the truth's clip."""
    truth, found = read_boxes(truth_path), read_boxes(found_path)
    if truth.ignore.all():
        raise TectumError(f"{truth_path} holds no boxes to score against. Name the truth first.")
    found = found[~found.ignore]
    if len(found) and (truth.images is None) != (found.images is None):
        raise TectumError(
            f"One of {truth_path} and {found_path} names images and the other counts frames. "
            "Give `video run` --stills or --sequence, to match the truth."
        )
    length = frames or _length_beside(Path(truth_path), truth)
    if truth.images is None:
        seen = int(max(truth.frame.max(), found.frame.max(initial=0))) + 1
    else:
        names = list(dict.fromkeys(Path(name).name for name in truth.images + (found.images or ())))
        truth, found = truth.for_images(names), found.for_images(names) if len(found) else found
        seen = len(names)
    if frames and frames < seen:
        raise TectumError(
            f"--frames is {frames}, but the boxes show that there are {seen} or more."
        )
    if not length:
        say(f"No clip lies beside {truth_path}, so fppi is for {seen} frames. See --frames.")
    return Trial(truth, found, max(length or 0, seen))


def _length_beside(path: Path, truth: Boxes) -> int | None:
    from tectum.video.data.dataset import frames_of  # It brings OpenCV and PyAV.

    clip = frames_of(path, truth)
    return clip.length() if clip else None


def check_iou(iou: float) -> None:
    if not 0 < iou <= 1:
        raise TectumError(f"The overlap is {iou}. Choose one above 0 and at most 1.")


def score(trials: Sequence[Trial], iou: float = DEFAULT_IOU) -> dict[str, Any]:
    """`nmotda`, `pd` and `fppi` pool all classes and clips.

    `per_class` is each class's WNMOTDA: its NMOTDA in each clip, weighted by its objects there.
    `wnmotda` weights those again by the classes' objects. `class_blind` drops the labels and
    merges overlapping boxes first.
    """
    check_iou(iou)
    both = [match(trial.truth, trial.found, iou, STRICT_IOU) for trial in trials]
    matchings, strict = zip(*both, strict=True)
    objects, hits, false = _totals(trials, matchings)
    if not objects:
        raise TectumError("The truth holds no boxes to score against. Check its labels.")
    by_class = _weighted_by_class(trials, matchings)
    blind = [Trial(merged(truth), merged(found), frames) for truth, found, frames in trials]
    frames = sum(trial.frames for trial in trials)
    return {
        "nmotda": (hits - false) / objects,
        "pd": hits / objects,
        "fppi": false / frames,
        "per_class": {name: gain / count for name, (gain, count) in by_class.items()},
        "wnmotda": sum(gain for gain, _ in by_class.values()) / objects,
        "class_blind": _nmotda(blind, [match(t.truth, t.found, iou)[0] for t in blind]),
        "nmotda_iou_50": _nmotda(trials, strict),
        "iou": iou,
        "objects": objects,
        "misses": objects - hits,
        "false_positives": false,
        "frames": frames,
    }


def _totals(trials: Sequence[Trial], matchings: Sequence[Matching]) -> tuple[int, int, int]:
    """Objects, hits and false positives."""
    return (
        sum(int((~trial.truth.ignore).sum()) for trial in trials),
        sum(int(matching.hit.sum()) for matching in matchings),
        sum(int(matching.false.sum()) for matching in matchings),
    )


def _nmotda(trials: Sequence[Trial], matchings: Sequence[Matching]) -> float:
    objects, hits, false = _totals(trials, matchings)
    return (hits - false) / objects


def _weighted_by_class(
    trials: Sequence[Trial], matchings: Sequence[Matching]
) -> dict[str, tuple[int, int]]:
    """For each class, hits less false positives, and objects, over the clips that have any."""
    totals: dict[str, tuple[int, int]] = {}
    for (truth, found, _), matching in zip(trials, matchings, strict=True):
        names, counts = np.unique(truth.label[~truth.ignore], return_counts=True)
        for name, count in zip(names, counts.tolist(), strict=True):
            own = found.label == name if name else ~np.isin(found.label, names[1:])
            gain, objects = totals.get(name, (0, 0))
            gain += int(matching.hit[own].sum()) - int(matching.false[own].sum())
            totals[name] = gain, objects + count
    return dict(sorted(totals.items()))
