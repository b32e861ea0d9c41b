"""From the accelerator's result for a frame of events to that frame's reports."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tectum_firmware.scene.decoding import Candidates, candidates
from tectum_firmware.scene.tracker import Tracker, Tracking
from tectum_firmware.tail.interface import as_floats
from tectum_firmware.tail.operators import OPERATORS

# What either engine reports of an object, in the sensor's pixels. `confidence` counts 256ths.
REPORT = np.dtype(
    [("t_us", "<i8"), ("label", "u1"), ("found", "?"), ("expired", "?"), ("confidence", "u1")]
    + [(name, "<u2") for name in ("x", "y", "box_x", "box_y", "box_w", "box_h")]
    + [("track", "<u4")],
    align=True,
)


class Reporter:
    """One stream's. `head` is `SceneModel.head`, which a manifest repeats."""

    def __init__(self, head: Mapping[str, Any]) -> None:
        self._head, self._tracker = head, Tracker(head["classes"], Tracking())
        self._corner, self._sides = np.reshape(head["view"], (2, 2))
        self._evidence = np.zeros(head["classes"])

    @property
    def scores(self) -> np.ndarray:
        """Each class's best score in each frame so far, weighted by its events, as a share."""
        return self._evidence / (self._evidence.sum() or 1)

    def __call__(self, result: np.ndarray, t_us: int, events: int) -> np.ndarray:
        """A report for each object, or one that has found nothing."""
        head, background = self._head, self._head["background"]
        cells = as_floats(result.reshape(head["coding"]["shape"]), head["coding"])
        if head["stride"]:
            centres, sizes, scores = candidates(cells, head["stride"] * head["downscale"])
            best = scores.max(axis=0, initial=0)
            if background is not None:
                scores[:, background], best[background] = 0, head["threshold"]
        else:
            # A classifier takes the whole view for one object.
            centres, sizes = self._sides[None] / 2, self._sides[None] * 1.0
            scores = OPERATORS["Softmax"](cells.reshape(1, -1))
            best = scores[0]
        self._evidence += events * best
        sighted = self._tracker(Candidates(centres, sizes, scores), head["threshold"])
        sighted = [each for each in sighted if each.label != background]
        reports = np.zeros(max(len(sighted), 1), REPORT)
        reports["t_us"], reports["label"] = (
            t_us,
            best.argmax() if background is None else background,
        )
        for at, (track, label, score, centre, size) in enumerate(sighted):
            point = np.clip(centre, 0, self._sides - 1).astype(int)
            low = np.clip(np.rint(centre - size / 2), 0, point)
            high = np.clip(np.rint(centre + size / 2), point + 1, self._sides)
            place = *(self._corner + point), *(self._corner + low), *(high - low)
            reports[at] = t_us, label, True, False, min(int(256 * score), 255), *place, track
        return reports
