"""How well a model does on labelled clips: on their chips, and as a whole."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.files.model_file import BACKGROUND, ModelFile
from tectum.integers import divide_up
from tectum.progress import say, track
from tectum.video.attention.detector import Attention
from tectum.video.convnet.report import compare_layers
from tectum.video.data.clip import Clip
from tectum.video.data.dataset import Clips, Data, open_clips
from tectum.video.data.labels import Boxes
from tectum.video.model import AnyVideoModel, VideoModel
from tectum.video.outputs.box_rows import as_boxes
from tectum.video.recogniser import Recogniser
from tectum.video.samples import frame_tiles
from tectum.video.scene.model import WholeFrameModel
from tectum.video.scores.scoring import DEFAULT_IOU, Trial, check_iou, score
from tectum.video.settings import Viewing
from tectum_firmware.overlap import intersections, upright

_REPORTED_CHIPS = 64
# The float network is slow, so that only frames with about so many boxes in all are tested.
_TESTED_BOXES = 1500


class VideoEvaluation(NamedTuple):
    scores: dict[str, Any]
    trials: list[Trial]  # With the boxes below the threshold too, for curves.

    def figures(self) -> dict[str, Any]:
        """The chip accuracies, `score`'s figures over all clips, and under `clips` each one's."""
        return dict(self.scores)


class ChipTest:
    """Classifies each true box, and as many candidates that touch none, in integer and float."""

    def __init__(self, model: VideoModel, boxes: int) -> None:
        self._model, self._step, self._frames = model, divide_up(boxes, _TESTED_BOXES), -1
        self._rng = np.random.default_rng(0)
        self._sample = np.empty((0, *model.framing.shape), np.int8)
        self.confusions = np.zeros((2, 1 + len(model.classes), 1 + len(model.classes)), int)

    def add(self, attention: Attention, truth: Boxes, partial: bool) -> None:
        self._frames += 1
        if self._frames % self._step:
            return
        model, candidates = self._model, attention.candidates
        known = truth[np.isin(truth.label, model.classes) & ~truth.ignore]
        taken = np.vstack([upright(truth.corners()), candidates[: attention.from_motion * partial]])
        empty = candidates[~intersections(candidates, taken).any(axis=1)]
        empty = self._rng.permutation(empty)[: len(known) * (model.head.background is not None)]
        wanted = [1 + model.classes.index(label) for label in known.label] + [0] * len(empty)
        if not wanted:
            return
        chips = model.framing.chips(attention.pyramid, np.vstack([upright(known.corners()), empty]))
        outputs = model.forward(chips), model.network.run_float(chips)
        for confusion, output in zip(self.confusions, outputs, strict=True):
            shares = model.head.probabilities(output)
            answers = np.column_stack([1 - shares.sum(axis=1), shares]).argmax(axis=1)
            np.add.at(confusion, (np.array(wanted), answers), 1)
        if len(self._sample) < _REPORTED_CHIPS:
            self._sample = np.concatenate([self._sample, chips])

    def figures(self) -> dict[str, Any]:
        chips = int(self.confusions[0].sum())
        integer, floating = (int(c.trace()) / chips if chips else None for c in self.confusions)
        return {
            "accuracy": integer,
            "float_accuracy": floating,
            "chips": chips,
            "classes": [BACKGROUND, *self._model.classes],
            "confusion": self.confusions[0].tolist(),
            "layers": compare_layers(self._model.network, self._sample),
        }


def evaluate(
    model: str | Path | ModelFile,
    data: Data | Clips,
    *,
    viewing: Viewing | None = None,
    threshold: float | None = None,
    iou: float = DEFAULT_IOU,
    rename: Mapping[str, str] | None = None,
    fps: float | None = None,
) -> VideoEvaluation:
    """Score a model on folders of labelled clips or stills. A hit overlaps by `iou` or more."""
    check_iou(iou)
    loaded, clips = VideoModel.load(model, threshold), open_clips(data, "test", rename, fps).main
    present = {name for clip in clips for name in clip.boxes.label[~clip.boxes.ignore]}
    if not present & set(loaded.classes):
        raise TectumError(
            f"The boxes are labelled {sorted(present)}, and the model knows "
            f"{list(loaded.classes)}. Evaluate it on its own classes, or use --rename."
        )
    if unknown := sorted(present - {*loaded.classes, BACKGROUND}):
        say(f"The model does not know {unknown}, so those boxes count as misses.")
    if any(clip.partial for clip in clips):
        say("Some clips are partly boxed: there, real objects count as false positives too.")
    boxes = sum(len(clip.boxes) for clip in clips)
    chip_test = ChipTest(loaded, boxes) if isinstance(loaded, VideoModel) else None
    trials = [trial(loaded, clip, viewing, chip_test) for clip in clips]
    least = loaded.settings.threshold
    accepted = [each.above(least) for each in trials]
    by_clip = {
        str(clip.frames.source): _headline(score([own], iou))
        for clip, own in zip(clips, accepted, strict=True)
        if not own.truth.ignore.all()
    }
    of_network = chip_test.figures() if chip_test else {}
    if isinstance(loaded, WholeFrameModel):
        tiles = frame_tiles([clips[0].frames], loaded, 1)
        of_network = {"classes": loaded.classes, "layers": compare_layers(loaded.network, tiles)}
    return VideoEvaluation(score(accepted, iou) | {"clips": by_clip} | of_network, trials)


def _headline(figures: dict[str, Any]) -> dict[str, float]:
    keys = "nmotda_iou_50", "nmotda", "pd", "fppi", "idf1"
    return {key: figures[key] for key in keys if key in figures}


def trial(
    model: AnyVideoModel,
    clip: Clip,
    viewing: Viewing | None = None,
    chip_test: ChipTest | None = None,
    limit: int | None = None,
) -> Trial:
    """What the model finds in a clip, or in its first `limit` frames, down to faint objects."""
    truth = clip.boxes[clip.boxes.label != BACKGROUND]
    truths, found = truth.by_frame(), []
    images = (frame.image for frame in islice(clip.frames, limit))
    seen = Recogniser(model, viewing)(images, clip.frames.fps, clip.stills)
    for number, (attention, objects) in enumerate(track(seen, clip.folder.name, clip.frames.count)):
        found.append(as_boxes(number, objects, model.classes))
        if chip_test and number in truths:
            chip_test.add(attention, truths[number], clip.partial)
    return Trial(truth[truth.frame < (limit or np.inf)], Boxes.concatenate(found), len(found))
