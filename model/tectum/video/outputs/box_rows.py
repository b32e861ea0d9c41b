"""Found objects as rows of a table of boxes."""

from collections.abc import Sequence

import numpy as np

from tectum.video.classify.linking import Objects
from tectum.video.data.labels import Boxes


def as_boxes(
    frame: int, objects: Objects, classes: Sequence[str], ignore: np.ndarray | bool = False
) -> Boxes:
    labels = np.array(classes, object)[objects.labels]
    return Boxes(
        frame, objects.boxes.round(1), labels, None, objects.scores.round(4), ignore, objects.tracks
    )
