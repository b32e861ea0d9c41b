"""A video model whose network sees whole frames: preset `scene`, or a user's own YOLO."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tectum.files.model_file import WHOLE_FRAMES, ModelFile
from tectum.video.convnet.network import Network, frame_head, net_file, stored_interface
from tectum.video.settings import check_threshold
from tectum_firmware.tail.interface import Interface
from tectum_firmware.video.finders import Finder, finder_for
from tectum_firmware.video.scene_finder import Classify


@dataclass(frozen=True)
class FrameSettings:
    """A side is the square root of a frame's area, in pixels. A YOLO has none, but its `yolo`."""

    threshold: float
    least_side: float = 0
    most_side: float = 0
    has_motion: bool = False
    yolo: dict[str, Any] | None = None  # As `YoloFinder` describes it.

    def __post_init__(self) -> None:
        check_threshold(self.threshold)


@dataclass(frozen=True)
class WholeFrameModel:
    """A YOLO has the `interface` of its ONNX file."""

    classes: tuple[str, ...]
    settings: FrameSettings
    network: Network
    from_stills: bool = False
    interface: Interface | None = None

    @cached_property
    def head(self) -> dict[str, Any]:
        return frame_head(asdict(self.settings), self.network)

    def finder(self, fps: float, classify: Classify | None = None) -> Finder:
        """For one stream, or with an `fps` of 0 for stills. By default it runs on the CPU."""
        return finder_for(self.head, self.interface, classify or self.network.run, fps)

    def to_file(self) -> ModelFile:
        file = net_file(self.network, self.interface, self.classes)
        own = {WHOLE_FRAMES: asdict(self.settings), "from_stills": self.from_stills}
        return ModelFile(file.engine, self.classes, {**file.parameters, **own}, file.tensors)

    def save(self, path: str | Path) -> None:
        self.to_file().save(path)

    @classmethod
    def from_file(cls, stored: ModelFile) -> WholeFrameModel:
        return cls(
            stored.classes,
            FrameSettings(**stored.parameters[WHOLE_FRAMES]),
            Network.from_file(stored),
            stored.parameters["from_stills"],
            stored_interface(stored) if "interface" in stored.parameters else None,
        )
