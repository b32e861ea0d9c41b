"""A model as a user holds it: what `train` and `load` return, of any kind."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from tectum.errors import TectumError
from tectum.files.model_file import ModelFile

# By name, so that one engine's model loads none of the other's libraries.
_KINDS = {
    "events": "tectum.events.trained:TrainedEventModel",
    "net": "tectum.net.trained:TrainedNet",
    "video": "tectum.video.trained:TrainedVideoModel",
}


class TrainedModel(ModelFile, ABC):
    """It has `classes` and `save(path)`, and goes wherever a model file's path does."""

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        return cls(file.engine, file.classes, file.parameters, file.tensors)

    def predict(self, inputs: Iterable[Any]) -> list[str]:
        """The one of `classes` that scores highest, for each input."""
        return [self.classes[best] for best in self.scores(inputs).argmax(axis=1)]

    def scores(self, inputs: Iterable[Any]) -> np.ndarray:
        """A row for each input, which is a path or an array, and a column for each of `classes`."""
        if isinstance(inputs, str | Path) or self._is_one_input(inputs):
            raise TectumError("Give a list of inputs, as in model.predict([one]).")
        return np.array(self._rows(inputs), float).reshape(-1, len(self.classes))

    def _rows(self, inputs: Iterable[Any]) -> list[np.ndarray]:
        return [self._score(each) for each in inputs]

    @abstractmethod
    def run(self, source: Any, **options: Any) -> Iterator[dict[str, Any]]:
        """The rows that `run -o` writes, as they come. The engine's `run` has the options."""

    @abstractmethod
    def _score(self, source: Any) -> np.ndarray: ...

    @abstractmethod
    def _is_one_input(self, inputs: object) -> bool: ...

    def __repr__(self) -> str:
        return f"<Tectum {self.engine} model of {', '.join(self.classes)}>"


def load(path: str | Path) -> TrainedModel:
    """Open a model file of any kind."""
    file = ModelFile.load(path)
    if file.kind not in _KINDS:
        raise TectumError(f"There is no engine {file.engine!r} in this Tectum. Upgrade Tectum.")
    return pkgutil.resolve_name(_KINDS[file.kind]).from_file(file)
