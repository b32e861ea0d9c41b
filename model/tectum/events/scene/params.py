"""The parameters that size both the exact frame maker and the hardware."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from math import prod
from typing import Any

from tectum.errors import TectumError
from tectum.events.params import EventParams
from tectum.integers import divide_up
from tectum.video.convnet.grid import BURST_BYTES
from tectum.video.convnet.params import ConvnetParams

COUNT_BITS = 3
MOST_COUNT = 2**COUNT_BITS - 1
# The results of so many frames wait in memory for the host.
RESULT_SLOTS = 4
SLICES = (1, 2, 4)
_MOST_PIXELS = 2**17
# What the frames take from `EventParams`.
FRONT_SETTINGS = ("crop", "downscale", "hot_pixel_mask", "refractory_us", "neighbour_us")


@dataclass(frozen=True)
class FrameParams:
    """`front` has the view and the filters, and its detection windows are the frames.

    So a frame ends with `detect_window` kept events, or after `expiry_us`. It has so many `slices`,
    each with a count for either polarity at each pixel of the field.
    """

    front: EventParams
    slices: int = 1

    def __post_init__(self) -> None:
        if self.slices not in SLICES:
            raise TectumError(f"slices is {self.slices}, and must be one of 1, 2, 4.")
        if self.front.field.width * self.front.field.height > _MOST_PIXELS:
            raise TectumError(
                f"A frame of {self.front.field} has over {_MOST_PIXELS} pixels. Raise downscale."
            )
        if not self.front.expiry_us:
            raise TectumError("frame_us is 0, and must be 1 or more.")

    @property
    def frame_shape(self) -> tuple[int, int, int]:
        return self.front.field.height, self.front.field.width, 2 * self.slices

    @property
    def bursts(self) -> int:
        """A frame goes to the accelerator's memory in whole bursts."""
        return divide_up(prod(self.frame_shape), BURST_BYTES)

    @property
    def stored_pixels(self) -> int:
        return self.bursts * BURST_BYTES // self.frame_shape[2]

    @property
    def slice_events(self) -> int:
        return divide_up(self.front.detect_window, self.slices)

    @property
    def slice_us(self) -> int:
        return divide_up(self.front.expiry_us, self.slices)

    def shape(self) -> dict[str, int]:
        """What hardware must equal to make these frames."""
        front = self.front.shape()
        own = ("sensor_", "crop_", "downscale", "hot_pixel_mask", "filtered", "detect_window")
        return {key: front[key] for key in front if key.startswith(own)} | {"slices": self.slices}

    def to_json(self) -> dict[str, Any]:
        return {"front": self.front.to_json(), "slices": self.slices}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> FrameParams:
        return cls(EventParams.from_json(stored["front"]), stored["slices"])


@dataclass(frozen=True)
class SceneParams:
    """The memory starts with `ring_bytes` for the host's two rings. The accelerator's follows."""

    frames: FrameParams
    convnet: ConvnetParams
    ring_bytes: int

    @property
    def memory_bytes(self) -> int:
        return self.ring_bytes + self.convnet.memory_bytes

    def shape(self) -> dict[str, int]:
        return self.frames.shape() | self.convnet.shape()

    def capacity(self) -> dict[str, int]:
        return self.convnet.capacity()

    def to_json(self) -> dict[str, Any]:
        own = {"ring_bytes": self.ring_bytes, "expiry_us": self.frames.front.expiry_us}
        return self.frames.to_json() | asdict(self.convnet) | own

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> SceneParams:
        convnet = ConvnetParams(**{each.name: stored[each.name] for each in fields(ConvnetParams)})
        return cls(FrameParams.from_json(stored), convnet, stored["ring_bytes"])
