"""From a teacher's boxes in key frames to clean ones in every frame."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from tectum.video.classify.linking import Linker, Objects
from tectum.video.data.labels import Boxes
from tectum.video.labelling.tiles import SURE
from tectum.video.outputs.box_rows import as_boxes
from tectum_firmware.scene.decoding import Candidates

# Between this score and a sure one, a box is marked for training to ignore.
DOUBTFUL = 0.4
# A teacher's scores lie near 1. To this power, one that is sure is as likely right as not.
_SHARPNESS = np.log(0.5) / np.log(SURE)


def linked(
    seen: Iterable[tuple[Candidates, np.ndarray]], classes: int, rate: float
) -> list[Objects]:
    """Key frames come at `rate`, each with its looks. Gaps are filled, and flickers marked down."""
    linker, answers = Linker(classes, rate, threshold=0), []
    for found, looks in seen:
        linker.expect()
        # The linker drops what starts no track, so a doubtful box keeps a score that does.
        scores = np.maximum(found.scores**_SHARPNESS, 0.3 * (found.scores >= DOUBTFUL))
        answers += linker.update(found._replace(scores=scores), looks)
    answers += linker.flush()
    # However sure the teacher was, what it saw in one key frame alone is doubtful.
    sightings = np.bincount(np.concatenate([each.tracks for each in answers]), minlength=1)
    for each in answers if len(answers) > 1 else ():
        np.minimum(each.scores, 0.4, out=each.scores, where=sightings[each.tracks] == 1)
    return [each.above(0.15) for each in answers]


def every_frame(keys: Sequence[int], objects: Sequence[Objects], classes: Sequence[str]) -> Boxes:
    """`objects` are those of the frames `keys`."""
    parts = [
        as_boxes(key, own, classes, own.scores < 0.5)
        for key, own in zip(keys, objects, strict=True)
    ]
    for (start, before), (stop, after) in pairwise(zip(keys, objects, strict=True)):
        parts += _between(start, before, stop, after, classes)
    boxes = Boxes.concatenate(parts)
    return boxes[np.argsort(boxes.frame, kind="stable")]


def _between(
    start: int, before: Objects, stop: int, after: Objects, classes: Sequence[str]
) -> Iterator[Boxes]:
    """An object that only one key frame has is somewhere near, and so is ignored there."""
    tracks, early, late = np.intersect1d(before.tracks, after.tracks, return_indices=True)
    first, last = before.take(early), after.take(late)
    for frame in range(start + 1, stop):
        share = (frame - start) / (stop - start)
        boxes = first.boxes + share * (last.boxes - first.boxes)
        moved = first._replace(
            boxes=boxes, scores=first.scores + share * (last.scores - first.scores)
        )
        yield as_boxes(frame, moved, classes, moved.scores < 0.5)
        for lone in before, after:
            yield as_boxes(frame, lone.take(~np.isin(lone.tracks, tracks)), classes, True)
