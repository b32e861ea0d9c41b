"""A `scene` model on the CPU, behind the interface of PCA-RECT's engine."""

import numpy as np

from tectum.events.answers import Answers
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
        return self._reporter.scores

    def __call__(self, events: np.ndarray) -> Answers:
        fates, rows, reports = [np.empty(0, np.uint8)], [], [np.empty(0, REPORT)]
        most = _MOST_FRAME_BYTES // int(np.prod(self._model.frames.frame_shape))
        for start in range(0, len(events) or 1, most):
            frames = self._frames(events[start : start + most])
            fates.append(frames.fates)
            results = self._model.network.run(frames.counts)
            for result, row, kept in zip(results, start + frames.rows, frames.events, strict=True):
                reports.append(self._reporter(result, events["t_us"][row], kept))
                rows += [row] * len(reports[-1])
        joined = np.concatenate(fates), np.array(rows, int), np.concatenate(reports)
        return Answers.of_frames(*joined, self.scores)
