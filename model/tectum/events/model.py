"""A trained event model that the FPGA can run."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tectum.errors import TectumError
from tectum.events.params import GAIN_BITS, MAX_MARGIN, EventParams
from tectum.events.stages.kd_tree import check_tree
from tectum.events.stream import Sensor
from tectum.files.model_file import ModelFile

if TYPE_CHECKING:
    from tectum.events.stages.count_matrix import Forest

ENGINE = "events"


@dataclass(frozen=True, eq=False)
class EventModel:
    params: EventParams
    classes: tuple[str, ...]
    trees: tuple[np.ndarray, ...]  # the 49-bit nodes of each tree
    weights: np.ndarray  # integers by tree, bin and class
    bias: np.ndarray  # integers by class
    landmarks: np.ndarray  # booleans by tree, class, word and plane
    hot_pixels: np.ndarray | None = None  # booleans by the field's row and column
    notes: dict[str, object] | None = None  # what training picked and measured
    float_weights: np.ndarray | None = None  # before quantisation, for `events eval`
    float_bias: np.ndarray | None = None
    files_sensor: Sensor | None = (
        None  # what the training files stated; may be under `params.sensor`
    )

    def __post_init__(self) -> None:
        params = self.params
        shapes = {
            "classes": (params.classes,),
            "weights": (params.trees, params.bins, params.classes),
            "bias": (params.classes,),
            "landmarks": (params.trees, params.classes, params.words, params.planes),
            "hot_pixels": params.field[::-1] if params.hot_pixel_mask else (),
        }
        for name, shape in shapes.items():
            if (found := np.shape(getattr(self, name))) != shape:
                raise TectumError(f"The model's {name} have shape {found}, and need {shape}.")
        if len(self.trees) != params.trees:
            raise TectumError(f"The model has {len(self.trees)} trees, and needs {params.trees}.")
        for nodes in self.trees:
            check_tree(nodes, params.depth, params.words)
        for name, bits in ("weights", params.weight_bits), ("bias", params.score_bits - 1):
            if (needed := signed_bits(getattr(self, name))) > bits:
                raise TectumError(f"The model's {name} need {needed} bits, and have {bits}.")

    @cached_property
    def forest(self) -> Forest:
        from tectum.events.stages.count_matrix import Forest  # Numba is slow to import

        return Forest.of(self.trees, self.params)

    @cached_property
    def svm_weights(self) -> np.ndarray:
        """In one of two types, so that the SVM is compiled twice at most."""
        return np.ascontiguousarray(
            self.weights, np.int16 if self.params.weight_bits <= 16 else np.int64
        )

    def to_file(self) -> ModelFile:
        tensors = {
            **{f"tree{index}": nodes.astype(np.int64) for index, nodes in enumerate(self.trees)},
            "weights": self.weights.astype(np.min_scalar_type(-1 << self.params.weight_bits - 1)),
            "bias": self.bias.astype(np.int64),
            "landmarks": self.landmarks.astype(np.bool_),
        }
        for name in _OPTIONAL_TENSORS:
            if (tensor := getattr(self, name)) is not None:
                tensors[name] = tensor
        parameters = {
            "params": self.params.to_json(),
            "notes": self.notes,
            "files_sensor": self.files_sensor,
        }
        return ModelFile(ENGINE, self.classes, parameters, tensors)

    @classmethod
    def from_file(cls, file: ModelFile) -> EventModel:
        if reason := file.parameters.get("software_only"):
            raise TectumError(
                f"This model runs only in software: {reason} "
                "Train with `--preset default` or `paper-fpga` for an FPGA."
            )
        params, tensors = EventParams.from_json(file.parameters["params"]), file.tensors
        if "even_margin" not in file.parameters["params"]:
            params = replace(params, even_margin=_chance_margin(params, tensors["weights"]))
        return cls(
            params,
            file.classes,
            tuple(tensors[f"tree{index}"] for index in range(params.trees)),
            tensors["weights"],
            tensors["bias"],
            tensors["landmarks"],
            notes=file.parameters["notes"],
            files_sensor=Sensor(*size) if (size := file.parameters.get("files_sensor")) else None,
            **{name: tensors.get(name) for name in _OPTIONAL_TENSORS},
        )

    def save(self, path: str | Path) -> None:
        self.to_file().save(path)

    @classmethod
    def load(cls, path: str | Path) -> EventModel:
        return cls.from_file(ModelFile.of(path, ENGINE))


_OPTIONAL_TENSORS = ("hot_pixels", "float_weights", "float_bias")


def _chance_margin(params: EventParams, weights: np.ndarray) -> int:
    """For a file that states no `even_margin`: the spread of a score over random words."""
    gain = 1 << GAIN_BITS * params.square_root
    spread = weights.std() * gain * np.sqrt(params.class_window * params.trees)
    return int(np.clip(int(spread) >> params.margin_shift, 1, MAX_MARGIN))


def signed_bits(values: np.ndarray) -> int:
    """The width that holds all of `values` in two's complement."""
    return max(int(values.max()), ~int(values.min()), 0).bit_length() + 1
