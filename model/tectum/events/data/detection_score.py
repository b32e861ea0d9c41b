"""Precision and recall by the paper's rule: a detection is right if its point is in a true box."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from tectum.events.data.boxes import EventBoxes
from tectum.events.data.samples import background_of, label_at
from tectum_firmware.overlap import paired_ious


@dataclass(frozen=True)
class DetectionScore:
    """Counts of detection windows. Scores of several recordings add up."""

    present: int = 0
    found: int = 0
    right: int = 0
    right_class: int = 0
    overlap: float = 0

    @classmethod
    def of(
        cls,
        reports: np.ndarray,
        boxes: EventBoxes | None,
        label: int,
        classes: Sequence[str],
        several: bool = False,
    ) -> DetectionScore:
        """Judge each report by the boxes at its time. Without boxes the scene is empty.

        A detector of `several` objects must find every box, and not just one.
        """
        found = reports[reports["found"]]
        if boxes is None or not len(boxes):
            return cls(found=len(found))
        right = found[boxes.contains(found["t_us"], found["x"], found["y"])]
        named = 0
        for index in np.unique(right["label"]):
            own = right[right["label"] == index]
            # Boxes that name no class are of the folder's.
            name = classes[index] if index != label or classes[index] in boxes.label else None
            named += int(boxes.contains(own["t_us"], own["x"], own["y"], name).sum())
        empty = (None, background_of(classes))
        present = sum(
            label_at(t_us, label, boxes, classes) not in empty for t_us in reports["t_us"]
        )
        box = np.column_stack([right[name] for name in ("box_x", "box_y", "box_w", "box_h")])
        box = box.astype(float)
        overlaps = paired_ious(box, boxes.at(right["t_us"]))
        if several:
            present = sum(len(boxes.in_force(t_us)) for t_us in np.unique(reports["t_us"]))
            true = (boxes.in_force(t_us).xywh for t_us in right["t_us"])
            overlaps = np.array([paired_ious(*pair).max() for pair in zip(box, true, strict=True)])
        return cls(
            # An object that got no report at all was missed once.
            max(present, len(right)) if len(reports) else int((boxes.xywh[:, 2] > 0).any()),
            len(found),
            len(right),
            named,
            float(np.nansum(overlaps)),
        )

    def __add__(self, other: DetectionScore) -> DetectionScore:
        return DetectionScore(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def figures(self) -> dict[str, float]:
        """`box_overlap` is the mean intersection over union of all detections, right or not."""
        found, present = max(self.found, 1), max(self.present, 1)
        return {
            "precision": self.right / found,
            "recall": self.right / present,
            "precision_with_class": self.right_class / found,
            "recall_with_class": self.right_class / present,
            "box_overlap": self.overlap / found,
            "detections": self.found,
            "windows_with_object": self.present,
        }
