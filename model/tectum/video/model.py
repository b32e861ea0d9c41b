"""A video model: the detector's settings, and the network with what its outputs mean."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tectum.files.model_file import WHOLE_FRAMES, ModelFile, with_tuples
from tectum.video.classify.chips import Framing
from tectum.video.classify.head import Head
from tectum.video.convnet.network import Network
from tectum.video.scene.model import WholeFrameModel
from tectum.video.settings import DetectorSettings

ENGINE = "video"


@dataclass(frozen=True)
class VideoModel:
    """`classes` leaves out the background."""

    classes: tuple[str, ...]
    settings: DetectorSettings
    framing: Framing
    head: Head
    network: Network
    from_stills: bool = False  # It has seen no video, so a folder of pictures is taken as stills.

    def forward(self, chips: np.ndarray) -> np.ndarray:
        """The integer network's outputs, computed on the CPU."""
        return self.network.scores(self.network.run(chips))

    def to_file(self) -> ModelFile:
        parameters = {
            "detector": asdict(self.settings),
            "framing": asdict(self.framing),
            "head": asdict(self.head),
            "network": self.network.parameters(),
            "from_stills": self.from_stills,
        }
        return ModelFile(ENGINE, self.classes, parameters, self.network.tensors())

    def save(self, path: str | Path) -> None:
        self.to_file().save(path)

    @classmethod
    def from_file(cls, stored: ModelFile) -> VideoModel:
        return cls(
            stored.classes,
            DetectorSettings(**with_tuples(stored.parameters["detector"])),
            Framing(**stored.parameters["framing"]),
            Head(**stored.parameters["head"]),
            Network.from_file(stored),
            stored.parameters["from_stills"],
        )

    @classmethod
    def load(
        cls,
        model: str | Path | ModelFile,
        threshold: float | None = None,
        budget: int | None = None,
    ) -> AnyVideoModel:
        """A video model of any preset.

        A `threshold`, or NEOVUS's `budget` of candidates a frame, replaces the model's own.
        """
        file, given = ModelFile.of(model, ENGINE), dict[str, Any]()
        loaded: Any = (WholeFrameModel if WHOLE_FRAMES in file.parameters else cls).from_file(file)
        if threshold is not None:
            given["threshold"] = threshold
        if budget is not None and isinstance(loaded, cls):
            given |= {"budget": budget, "still_budget": budget}
        return replace(loaded, settings=replace(loaded.settings, **given))


AnyVideoModel = VideoModel | WholeFrameModel
