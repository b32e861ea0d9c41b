"""A `scene` model on the CPU, behind the interface of PCA-RECT's engine."""

import numpy as np

from tectum.events.answers import Answers, Fate
from tectum.events.scene.frames import FrameMaker
from tectum.events.scene.model import SceneModel
from tectum_firmware.scene.reporter import REPORT, Reporter

# So few rows at a time can't end more frames than the memory holds, whatever their times.
_MOST_FRAME_BYTES = 2**28


class SceneEngine:
    """One stream through a model, from reset. Give it the stream in chunks of any size."""

    def __init__(self, model: SceneModel) -> None:
        self._model, self._reporter = model, Reporter(model.head)
        self._frames = FrameMaker(model.frames, model.hot_pixels)

    @property
    def scores(self) -> np.ndarray:
        """Each class's evidence in the frames that have ended, as a share of all."""
        return self._reporter.evidence / (self._reporter.evidence.sum() or 1)

    def __call__(self, events: np.ndarray) -> Answers:
        fates, rows, reports = [np.empty(0, np.uint8)], [], [np.empty(0, REPORT)]
        most = _MOST_FRAME_BYTES // int(np.prod(self._model.frames.frame_shape))
        for start in range(0, len(events), most):
            frames = self._frames(events[start : start + most])
            fates.append(frames.fates)
            results = self._model.network.run(frames.counts) if len(frames.rows) else ()
            for result, row, kept in zip(results, start + frames.rows, frames.events, strict=True):
                reports.append(self._reporter(result, events["t_us"][row], kept))
                rows += [row] * len(reports[-1])
        return scene_answers(np.concatenate(fates), rows, np.concatenate(reports), self.scores)


def scene_answers(
    fates: np.ndarray, rows: list[int], reports: np.ndarray, scores: np.ndarray
) -> Answers:
    """No event has a word or is a landmark, and all have the class that leads after them."""
    kept = int(np.count_nonzero(fates == Fate.KEPT))
    labels, nothing = np.full(kept, scores.argmax(), np.uint8), np.zeros((kept, 0), np.uint16)
    return Answers(fates, nothing, labels, np.zeros(kept, np.bool_), np.array(rows, int), reports)
