"""A video model as a user holds it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from tectum.trained import TrainedModel
from tectum.video import running
from tectum.video.data.frames import Pictures, open_frames
from tectum.video.data.stills import are_stills
from tectum.video.model import AnyVideoModel, VideoModel
from tectum.video.recogniser import Recogniser


class TrainedVideoModel(TrainedModel):
    """An input is a picture or a clip. A class scores what its best object there does, from 0 to 1.

    With NEOVUS, a whole picture counts as an object too, so that a cut-out gets its class.
    """

    def run(self, source: Pictures, **options: Any) -> Iterator[dict[str, Any]]:
        return running.run(self, source, **options)

    @cached_property
    def _model(self) -> AnyVideoModel:
        return VideoModel.load(self)

    def _score(self, source: Pictures) -> np.ndarray:
        model, frames, best = self._model, open_frames(source), np.zeros(len(self.classes))
        stills = are_stills(frames, model.from_stills)
        for seen, objects in Recogniser(model)((each.image for each in frames), frames.fps, stills):
            if isinstance(model, VideoModel):
                whole = np.array([[0.0, 0.0, seen.pyramid.width, seen.pyramid.height]])
                outputs = model.forward(model.framing.chips(seen.pyramid, whole))
                best = np.maximum(best, model.head.probabilities(outputs)[0])
            np.maximum.at(best, objects.labels, objects.scores)
        return best

    def _is_one_input(self, inputs: object) -> bool:
        return isinstance(inputs, np.ndarray) and inputs.ndim == 3
