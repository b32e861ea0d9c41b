"""An imported network as a user holds it."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.files.model_file import with_tuples
from tectum.net.inputs import Inputs, Levels, are_pictures, read_array
from tectum.trained import TrainedModel
from tectum.video.convnet.network import Network, stored_interface
from tectum_firmware.convnet_driver import ConvnetDriver
from tectum_firmware.tail.interface import Interface


class TrainedNet(TrainedModel):
    """It has `classes` if its first output is a vector, and then that is what `scores` gives."""

    @cached_property
    def network(self) -> Network:
        return Network.from_file(self)

    @cached_property
    def interface(self) -> Interface:
        return stored_interface(self)

    def batch(self, source: Inputs, most: int | None = None) -> np.ndarray:
        """`source` as the ONNX file takes it. Of pictures, at most `most` are read."""
        description = self.interface.description
        if not are_pictures(source):
            return self.interface.batch(read_array(source), TectumError)
        if "levels" not in description:
            raise TectumError(
                f"{source} is no .npy file, and this model was calibrated on an array, so it does "
                "not know how pictures are scaled. Import it with pictures, --mean and --std."
            )
        return Levels(**with_tuples(description["levels"])).read(source, description["input"], most)

    def chips(self, source: Inputs, count: int) -> np.ndarray:
        """Up to `count` inputs, as the accelerator takes them."""
        return self.interface.chips(
            self.batch(source, count)[:count], self.network.codings["input"]
        )

    def run(self, source: Inputs, driver: ConvnetDriver | None = None) -> dict[str, np.ndarray]:  # type: ignore[override]
        """The outputs by name, for a batch. They are computed on the CPU, or by a `driver`."""
        classify = driver.classify if driver else self.network.run
        return self.interface.run(self.batch(source), self.network.codings, classify)

    def _score(self, source: Any) -> np.ndarray:
        if not self.classes:
            raise TectumError("This network's first output is no vector of classes. Use `run`.")
        return next(iter(self.run(source).values())).reshape(-1, len(self.classes)).mean(axis=0)

    def _is_one_input(self, inputs: Iterable[Any] | object) -> bool:
        return list(getattr(inputs, "shape", ())) == self.interface.description["input"]["shape"]

    def __repr__(self) -> str:
        return f"<Tectum network of {self.network.macs:,} multiply-adds>"
