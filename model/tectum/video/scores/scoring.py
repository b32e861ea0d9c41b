"""The Neovision2 scores: NMOTDA and WNMOTDA, by class and class-blind."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.files.splits import renamed
from tectum.progress import say
from tectum.video.data.images import image_files
from tectum.video.data.labels import Boxes, read_boxes
from tectum.video.data.picture_names import NameIndex
from tectum.video.scores.matching import Matching, match, merged
from tectum.video.scores.pairs import confusions, has_tracks, identity_hits

if TYPE_CHECKING:
    from tectum.video.data.frames import Frames

DEFAULT_IOU = 0.2
STRICT_IOU = 0.5


class Trial(NamedTuple):
    """One clip's truth beside what was found in its `frames` frames."""

    truth: Boxes
    found: Boxes
    frames: int

    def above(self, threshold: float) -> Trial:
        return self._replace(found=self.found[self.found.score >= threshold])


def read_trial(
    truth_path: str | Path,
    found_path: str | Path,
    frames: int | None = None,
    rename: Mapping[str, str] | None = None,
) -> Trial:
    """Tables leave out frames with no box, so `frames` is else that of the truth's clip."""
    # It brings OpenCV and PyAV.
    from tectum.video.data.finding import frames_of, lists_its_pictures

    truth, found = read_boxes(truth_path), read_boxes(found_path, truth_path)
    names = renamed({*truth.label, *found.label}, rename)
    truth, found = truth.renamed(names), found[~found.ignore].renamed(names)
    if truth.ignore.all():
        raise TectumError(f"{truth_path} holds no boxes to score against. Name the truth first.")
    is_listing = truth.images is not None and lists_its_pictures(Path(truth_path))
    are_unlike = len(found) > 0 and (truth.images is None) != (found.images is None)
    clip = None if (frames or is_listing) and not are_unlike else frames_of(Path(truth_path))
    if are_unlike:
        truth, found = _by_name(truth, clip), _by_name(found, clip)
        if truth.images is None or found.images is None:
            raise TectumError(
                f"One of {truth_path} and {found_path} names images and the other counts frames. "
                "Give `video run` --stills or --sequence, to match the truth."
            )
    if truth.images is None:
        seen = int(max(truth.frame.max(), found.frame.max(initial=0))) + 1
    else:
        truth, found = _on_the_same_pictures(truth, found, is_listing)
        seen = len(truth.images or ())
    if frames and frames < seen:
        raise TectumError(
            f"--frames is {frames}, but the boxes show that there are {seen} or more."
        )
    length = frames or (seen if is_listing else clip and clip.length())
    if not length:
        say(f"No clip lies beside {truth_path}, so fppi is for {seen} frames. See --frames.")
    return Trial(truth, found, max(length or 0, seen))


def _by_name(boxes: Boxes, clip: Frames | None) -> Boxes:
    """Frames are the pictures of the truth's folder in order, as `video run` counts them."""
    if boxes.images is not None or not clip or len({path.parent for path in clip.files}) != 1:
        return boxes
    names = [path.name for path in image_files(clip.files[0].parent)]
    return boxes.for_images(names, range(len(names))) if boxes.frame.max() < len(names) else boxes


def _on_the_same_pictures(truth: Boxes, found: Boxes, is_listing: bool) -> tuple[Boxes, Boxes]:
    """A picture that only `found` names is one without objects, unless the truth lists them all."""
    names, found_names = list(truth.images or ()), found.images or ()
    places = NameIndex(names).match(found_names)
    others = [at for at, place in enumerate(places) if place < 0]
    if is_listing and others:
        if len(others) == len(places):
            raise TectumError(
                f"The truth has pictures such as {names[0]!r}, and the boxes only others, such "
                f"as {found_names[0]!r}. Check that they belong together."
            )
        say(f"Leaving out {len(others)} pictures that the truth does not list.")
    for at in [] if is_listing else others:
        places[at] = len(names)
        names.append(found_names[at])
    return truth.for_images(names, range(len(names))), found.for_images(names, places)


def check_iou(iou: float) -> None:
    if not 0 < iou <= 1:
        raise TectumError(f"The overlap is {iou}. Choose one above 0 and at most 1.")


def score(trials: Sequence[Trial], iou: float = DEFAULT_IOU) -> dict[str, Any]:
    """`nmotda_iou_50`, `nmotda`, `pd`, `fppi` and each of `per_class` pool all clips.

    `wnmotda` is the paper's: each class's NMOTDA in each clip that has it, weighted by its objects
    there. `class_blind` drops the labels and merges overlapping boxes first.
    """
    check_iou(iou)
    both = [match(trial.truth, trial.found, iou, STRICT_IOU) for trial in trials]
    matchings, strict = zip(*both, strict=True)
    objects, hits, false = _totals(trials, matchings)
    if not objects:
        raise TectumError("The truth holds no boxes to score against. Check its labels.")
    by_class = _by_class(trials, matchings)
    blind = [Trial(merged(truth), merged(found), frames) for truth, found, frames in trials]
    frames = sum(trial.frames for trial in trials)
    return {
        "nmotda_iou_50": _nmotda(trials, strict),
        "nmotda": (hits - false) / objects,
        "pd": hits / objects,
        "fppi": false / frames,
        "per_class": {
            name: (gain - strays) / count
            for name, (gain, strays, count) in by_class.items()
            if count
        },
        "wnmotda": sum(gain for gain, _, _ in by_class.values()) / objects,
        "class_blind": _nmotda(blind, [match(t.truth, t.found, iou)[0] for t in blind]),
        "object_confusion": _confusion(trials, matchings, iou),
        **_identities(trials, strict),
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


def _by_class(trials: Sequence[Trial], matchings: Sequence[Matching]) -> dict[str, list[int]]:
    """Hits less false positives in the clips with a class, those in the others, and objects."""
    totals: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for (truth, found, _), matching in zip(trials, matchings, strict=True):
        names, counts = np.unique(truth.label[~truth.ignore], return_counts=True)
        for name, count in zip(names, counts.tolist(), strict=True):
            own = found.label == name if name else ~np.isin(found.label, names[1:])
            totals[name][0] += int(matching.hit[own].sum()) - int(matching.false[own].sum())
            totals[name][2] += count
        for name, count in Counter(found.label[matching.false]).items():
            totals[name][1] += count * (name not in names and "" not in names)
    return dict(sorted(totals.items()))


def _confusion(
    trials: Sequence[Trial], matchings: Sequence[Matching], iou: float
) -> dict[str, dict[str, int]]:
    counts = Counter[tuple[str, str]]()
    for (truth, found, _), matching in zip(trials, matchings, strict=True):
        counts += confusions(truth, found, matching, iou)
    table: dict[str, dict[str, int]] = {}
    for (true, given), count in sorted(counts.items()):
        table.setdefault(true, {})[given] = count
    return table


def _identities(trials: Sequence[Trial], strict: Sequence[Matching]) -> dict[str, Any]:
    """IDF1 at an overlap of 0.5, over the clips whose true and found boxes all have tracks."""
    hits = boxes = tracks = true_tracks = 0
    for (truth, found, _), matching in zip(trials, strict, strict=True):
        if has_tracks(truth) and has_tracks(found) and not truth.ignore.all():
            truth, found = truth[~truth.ignore], found[matching.hit | matching.false]
            hits += identity_hits(truth, found, STRICT_IOU)
            boxes += len(truth) + len(found)
            tracks += len(np.unique(found.track))
            true_tracks += len(np.unique(truth.track))
    return {"idf1": 2 * hits / boxes, "tracks": tracks, "true_tracks": true_tracks} if boxes else {}
