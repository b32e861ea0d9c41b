"""An event model as a user holds it."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from tectum.events import running
from tectum.events.engines import Model, cpu_engine, is_scene, model_of
from tectum.events.recording import Events, recording_of
from tectum.events.sources.live_events import EventSource
from tectum.parallel import spread_many, workers
from tectum.trained import TrainedModel


class TrainedEventModel(TrainedModel):
    """An input is a recording, and its scores are the SVM's after its last event."""

    def run(self, source: EventSource, **options: Any) -> Iterator[dict[str, Any]]:
        return running.run(self, source, **options)

    @cached_property
    def _model(self) -> Model:
        return model_of(self)

    def _rows(self, inputs: Iterable[Any]) -> list[np.ndarray]:
        """A list is shared among the cores. An iterator's recordings may not fit in memory."""
        if not isinstance(inputs, list | tuple) or len(inputs) < 2:
            return super()._rows(inputs)
        with workers():
            return spread_many(self._score, [(each,) for each in inputs], local=True)

    def _score(self, source: Events) -> np.ndarray:
        model, engine = self._model, cpu_engine(self._model)
        for events in (
            recording_of(source).for_model(model.params.sensor, model.files_sensor).chunks()
        ):
            engine(events)
        if is_scene(model):
            engine(model.last_tick(events["t_us"][-1]))
        return engine.scores

    def _is_one_input(self, inputs: object) -> bool:
        return (
            isinstance(inputs, np.ndarray)
            and inputs.ndim < (2 if inputs.dtype.names else 3)
            and inputs.dtype.kind not in "OU"
        )
