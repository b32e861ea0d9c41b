"""A `scene` model's reports against true boxes, by the video engine's scores."""

from collections.abc import Sequence

import numpy as np

from tectum.events.data.boxes import EventBoxes
from tectum.video.data.labels import Boxes
from tectum.video.scores.scoring import Trial


def trial_of(
    reports: np.ndarray, boxes: EventBoxes, names: Sequence[str], label: str, frame_us: int
) -> Trial:
    """Each time that has labels is a frame, and is judged by the last report up to then.

    That report holds for two of its own frames. `label` names boxes whose own names no class.
    """
    first_us, last_us = reports["t_us"][[0, -1]] if len(reports) else boxes.t_us[[0, -1]]
    times = np.unique(boxes.t_us)
    times = times[(first_us <= times) & (times <= last_us)]
    shown = boxes[boxes.is_shown & np.isin(boxes.t_us, times)]
    labels = [name if name in names else label for name in shown.label]
    truth = Boxes(np.searchsorted(times, shown.t_us), shown.xywh, labels)

    frames, rows = list[int](), list[int]()
    for frame, t_us in enumerate(times.tolist()):
        stop = np.searchsorted(reports["t_us"], t_us, "right")
        if stop and t_us - (latest := reports["t_us"][stop - 1]) <= 2 * frame_us:
            own = range(np.searchsorted(reports["t_us"], latest), stop)
            rows += [row for row in own if reports["found"][row]]
            frames += [frame] * (len(rows) - len(frames))
    found = reports[rows]
    xywh = np.column_stack([found[f"box_{name}"] for name in "xywh"])
    return Trial(truth, Boxes(frames, xywh, [names[each] for each in found["label"]]), len(times))
