"""The detector's settings, which training chooses and the model stores."""

import math
from dataclasses import dataclass

from tectum.errors import TectumError

Colour = tuple[float, float, float]

CAMERAS = ("auto", "fixed", "moving")
FEATURES = ("corners", "sift")
PATHWAYS = ("motion", "form", "links")


@dataclass(frozen=True)
class DetectorSettings:
    """A size is a box's longer side over the square root of the frame's area.

    So the settings hold for the same scene at any resolution.
    """

    work_side: int = 332  # Square root of the area at which motion is looked for, in pixels.
    min_size: float = 0.02
    max_size: float = 0.6
    max_aspect: float = 8.0  # Longer side over shorter side.
    min_sliver: float = 0.0  # The shorter side of an object that the frame's edge cuts.
    slimmest: float = 0.4  # The width over height of the slimmest class, for splitting blobs.
    target_colours: tuple[Colour, ...] = ((0.0, 0.0, 0.0),)  # BGR, from 0 to 1.
    motion_weight: float = 1.0  # From 0 to 1: how much standing still speaks against an object.
    budget: int = 64  # Candidates in a frame of video.
    still_budget: int = 600
    max_overlap: float = 0.3  # Intersection over union at which two boxes are one object.
    threshold: float = 0.4

    def __post_init__(self) -> None:
        if not 0 < self.min_size < self.max_size:
            raise TectumError(
                f"Object sizes from {self.min_size} to {self.max_size} of the frame are no range. "
                "Give a smallest size above 0 and below the largest."
            )
        if min(self.budget, self.still_budget) < 1:
            raise TectumError("The budget must be at least 1 candidate a frame.")
        check_threshold(self.threshold)


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise TectumError(f"The threshold is {threshold}. Choose one from 0 to 1.")


@dataclass(frozen=True)
class Viewing:
    """How one video is to be looked at. `links` is the pathway that follows objects over time.

    An answer waits for at most `look_ahead_s` of later frames. None is for as many as help, but
    for none in a live run.
    """

    camera: str = "auto"
    features: str = "corners"
    pathways: tuple[str, ...] = PATHWAYS
    look_ahead_s: float | None = None

    def __post_init__(self) -> None:
        choices = [("camera", self.camera, CAMERAS), ("features", self.features, FEATURES)]
        choices += [("pathway", pathway, PATHWAYS) for pathway in self.pathways]
        for what, value, known in choices:
            if value not in known:
                raise TectumError(f"{value!r} is no choice of {what}: use {', '.join(known)}.")
        if not {"motion", "form"} & set(self.pathways):
            raise TectumError("Nothing would be found. Keep the motion or the form pathway.")
        if not 0 <= (self.look_ahead_s or 0) < math.inf:
            raise TectumError(f"--look-ahead is {self.look_ahead_s}. Give seconds, such as 0.5.")

    def frames_ahead(self, wanted: int, fps: float) -> int:
        """How many later frames a stage may wait for. Two stages do, so each has half the time."""
        if self.look_ahead_s is None:
            return wanted
        return min(wanted, int(fps * self.look_ahead_s / 2))
