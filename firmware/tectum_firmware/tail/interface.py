"""A network's inputs and outputs as its ONNX file has them."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tectum_firmware.errors import DeviceError
from tectum_firmware.tail.operators import OPERATORS, evaluate

# So many values of inputs and results are worked on at once.
_BATCH_VALUES = 2**23
# More of the inputs' values than this share, beyond the calibrated range, deserve a word.
_CLIPPED_SHARE = 0.01


def cut_results(rows: np.ndarray, shapes: Sequence[Sequence[int]]) -> list[np.ndarray]:
    """A row holds each result map of one input, end to end."""
    parts = np.split(rows, np.cumsum([math.prod(shape) for shape in shapes])[:-1], axis=1)
    return [part.reshape(len(rows), *shape) for part, shape in zip(parts, shapes, strict=True)]


def as_floats(values: np.ndarray, coding: Mapping[str, Any]) -> np.ndarray:
    """What the integers of one result map stand for."""
    floats = np.subtract(values, coding["zero"], dtype=np.float32)
    floats *= np.asarray(coding["scale"], np.float32)
    return evaluate(coding["formula"], floats).astype(np.float32, copy=False)


@dataclass(frozen=True)
class Interface:
    """`description` is JSON: the `input`, the tensors that the tail `reads` from the results, its
    `steps`, and the `outputs`. `constants` are the tail's."""

    description: Mapping[str, Any]
    constants: Mapping[str, np.ndarray]

    @property
    def operators(self) -> list[str]:
        """The kinds of operator in the tail."""
        return sorted({step["operator"] for step in self.description["steps"]})

    def batch(self, inputs: Any, failure: type[Exception] = DeviceError) -> np.ndarray:
        """`inputs` as a batch, which one input alone is too. Anything else raises `failure`."""
        name, shape = (self.description["input"][key] for key in ("name", "shape"))
        batch = np.asarray(inputs)
        batch = batch[None] if list(batch.shape) == shape else batch
        if list(batch.shape[1:]) != shape or batch.dtype.kind not in "fiub" or not len(batch):
            raise failure(
                f"The inputs are {batch.dtype} of shape {batch.shape}, and the network's {name!r} "
                f"takes numbers of shape (N, {', '.join(map(str, shape))})."
            )
        if not np.isfinite([batch.min(), batch.max()]).all():
            raise failure("The inputs hold values that are not finite. Replace those.")
        return batch

    def input_maps(self, batch: np.ndarray) -> np.ndarray:
        """Floats (count, height, width, channels), as the first stage takes them."""
        way = self.description["input"]
        height, width, channels = way["map"]
        if way["channels_last"]:
            maps = batch.reshape(-1, height, width, channels)
        else:
            maps = batch.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
        maps = maps.astype(np.float32, copy=False)
        for formula, gain, offset in way["preparation"]:
            maps = evaluate(
                formula, maps * np.array(gain, np.float32) + np.array(offset, np.float32)
            )
        return maps

    def chips(self, batch: np.ndarray, coding: Mapping[str, Any]) -> np.ndarray:
        """The int8 maps that the accelerator takes."""
        steps = self.input_maps(batch) * np.float32(1 / coding["scale"])
        steps += coding["zero"]
        sample = steps[:, ::7, ::5]
        if (clipped := np.mean((sample < -129) | (sample > 128))) > _CLIPPED_SHARE:
            logging.getLogger(__name__).warning(
                "%.0f%% of the inputs' values lie outside the range that the model was calibrated "
                "on, and are clipped. Scale them as the calibration's were.",
                100 * clipped,
            )
        whole = np.clip(np.rint(steps, out=steps), -128, 127, out=steps).astype(np.int8)
        # A channel at a time is several times quicker than NumPy's own transposing copy.
        chips = np.empty(whole.shape, np.int8)
        for channel in range(chips.shape[3]) if chips.shape[3] < 8 else [slice(None)]:
            chips[..., channel] = whole[..., channel]
        return chips

    def outputs(self, batch: np.ndarray, maps: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """The file's outputs, from its inputs and the floats of the result `maps`."""
        each = [self._tail(batch[at], [one[at] for one in maps]) for at in range(len(batch))]
        return _joined(each, is_batched=False)

    def run(
        self, inputs: Any, codings: Mapping[str, Any], classify: Callable[[np.ndarray], np.ndarray]
    ) -> dict[str, np.ndarray]:
        """The whole network. `classify` runs the integer one, whose `codings` these are."""
        batch, results = self.batch(inputs), codings["results"]
        shapes = [result["shape"] for result in results]
        size = max(_BATCH_VALUES // (batch[0].size + sum(map(math.prod, shapes))), 2)
        parts = []
        for some in (batch[start : start + size] for start in range(0, len(batch), size)):
            maps = cut_results(classify(self.chips(some, codings["input"])), shapes)
            parts.append(self.outputs(some, list(map(as_floats, maps, results))))
        outputs = _joined(parts, is_batched=True)
        if len(batch) == 1:
            # An output that has no axis for the batch gets one only when there are several.
            return {
                name: outputs[name].reshape(shape) for name, shape in self.description["outputs"]
            }
        return outputs

    def _tail(self, one_input: np.ndarray, maps: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        values: dict[str, Any] = {"": None, **self.constants}
        values[self.description["input"]["name"]] = one_input[None]
        for read in self.description["reads"]:
            parts = [maps[result][..., start:stop] for result, start, stop in read["parts"]]
            whole = np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]
            whole = whole if read["channels_last"] else whole.transpose(2, 0, 1)
            values[read["name"]] = whole.reshape(read["shape"])
        for step in self.description["steps"]:
            operands = (values[name] for name in step["inputs"])
            made = OPERATORS[step["operator"]](*operands, **step["options"])
            values.update(
                zip(step["outputs"], made if isinstance(made, list) else [made], strict=False)
            )
        return {name: np.asarray(values[name]) for name, _ in self.description["outputs"]}


def _joined(parts: Sequence[Mapping[str, np.ndarray]], is_batched: bool) -> dict[str, np.ndarray]:
    joined = {}
    for name, first in parts[0].items():
        arrays = [part[name] for part in parts]
        has_axis = is_batched or first.shape[:1] == (1,)
        joined[name] = np.concatenate(arrays) if has_axis else np.stack(arrays)
    return joined
