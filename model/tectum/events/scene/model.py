"""A trained model of preset `scene`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tectum.events.data.samples import background_of
from tectum.events.params import EventParams
from tectum.events.scene.params import FrameParams
from tectum.events.stream import Sensor
from tectum.files.model_file import ModelFile
from tectum.video.convnet.network import Network
from tectum_firmware.ticks import tick_after

ENGINE = "scene"


@dataclass(frozen=True, eq=False)
class SceneModel:
    """`stride` is the field's pixels in a cell of the network's map, or 0 for a classifier."""

    frames: FrameParams
    classes: tuple[str, ...]
    network: Network
    stride: int
    threshold: float
    hot_pixels: np.ndarray | None = None
    notes: dict[str, object] | None = None
    files_sensor: Sensor | None = None

    @property
    def params(self) -> EventParams:
        return self.frames.front

    @cached_property
    def head(self) -> dict[str, Any]:
        """All that `Reporter` needs."""
        return {
            "coding": self.network.codings["results"][0],
            "classes": len(self.classes),
            "background": background_of(self.classes),
            "stride": self.stride,
            "threshold": self.threshold,
            "view": self.params.view,
            "downscale": self.params.downscale,
        }

    def last_tick(self, last_us: int) -> np.ndarray:
        """It ends the frame that is open after an event at `last_us`."""
        return tick_after(last_us, self.params.expiry_us)

    def to_file(self) -> ModelFile:
        parameters = {
            "frames": self.frames.to_json(),
            "network": self.network.parameters(),
            **{name: getattr(self, name) for name in ("stride", "threshold", "notes")},
            "files_sensor": self.files_sensor,
        }
        mask = {} if self.hot_pixels is None else {"hot_pixels": self.hot_pixels}
        return ModelFile(ENGINE, self.classes, parameters, self.network.tensors() | mask)

    @classmethod
    def from_file(cls, file: ModelFile) -> SceneModel:
        stored = file.parameters
        return cls(
            FrameParams.from_json(stored["frames"]),
            file.classes,
            Network.from_file(file),
            stored["stride"],
            stored["threshold"],
            file.tensors.get("hot_pixels"),
            stored["notes"],
            Sensor(*stored["files_sensor"]) if stored["files_sensor"] else None,
        )
