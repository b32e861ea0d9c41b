"""A trained event model that only the CPU can run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tectum.events.model import ENGINE
from tectum.events.params import EventParams
from tectum.events.software.descriptor import Descriptor
from tectum.events.software.kd_search import KdTree
from tectum.events.software.pyramid import SpatialPyramid
from tectum.events.stream import Sensor
from tectum.files.model_file import ModelFile

_REASON = "it normalises each patch and matches it in floating point, which the engine does not."


@dataclass(frozen=True, eq=False)
class SoftwareModel:
    classes: tuple[str, ...]
    pyramid: SpatialPyramid
    weights: np.ndarray  # by the pyramid's column and class
    landmarks: np.ndarray  # booleans by class and word
    notes: dict[str, Any]
    files_sensor: Sensor | None = None

    @property
    def params(self) -> EventParams:
        """Those of the filters, the count matrix, the windows and the detector apply."""
        return self.pyramid.params

    def to_file(self) -> ModelFile:
        descriptor = self.pyramid.descriptor
        parameters = {
            "software_only": _REASON,
            "params": self.params.to_json(),
            "grid": descriptor.grid,
            "checks": descriptor.checks,
            "levels": self.pyramid.levels,
            "kernel": self.pyramid.kernel,
            "notes": self.notes,
            "files_sensor": self.files_sensor,
        }
        tensors = {
            "projection": descriptor.projection,
            "centres": descriptor.centres,
            **{f"tree_{name}": array for name, array in descriptor.tree._asdict().items()},
            "weights": self.weights,
            "landmarks": self.landmarks,
        }
        return ModelFile(ENGINE, self.classes, parameters, tensors)

    @classmethod
    def from_file(cls, file: ModelFile) -> SoftwareModel:
        stored, tensors = file.parameters, file.tensors
        tree = KdTree(*(tensors[f"tree_{name}"] for name in KdTree._fields))
        descriptor = Descriptor(
            stored["grid"], tensors["projection"], tensors["centres"], tree, stored["checks"]
        )
        params = EventParams.from_json(stored["params"])
        pyramid = SpatialPyramid(params, descriptor, stored["levels"], stored["kernel"])
        files_sensor = stored["files_sensor"] and Sensor(*stored["files_sensor"])
        weights, landmarks = tensors["weights"], tensors["landmarks"]
        return cls(file.classes, pyramid, weights, landmarks, stored["notes"], files_sensor)
