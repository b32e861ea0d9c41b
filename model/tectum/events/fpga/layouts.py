"""The layouts of the 64-bit words that go into the event engine and come out of it."""

from typing import Any

import numpy as np

from tectum.events.answers import REPORT, Answers, Fate
from tectum.events.params import CHECK_BITS, MAX_DEPTH, MAX_TREES
from tectum.events.stream import TICK
from tectum.hardware.layout import Layout

# A coordinate that does not fit is sent as the largest that does, and so is dropped.
INPUT = Layout(t_us=32, x=15, y=15, p=1, tick=1)

# One for each input word. All but `fate` and `reports` are 0 unless the event was kept.
# `check` folds every score, so that one wrong weight shows. `reports` promises a report.
RESULT = Layout(
    **{f"word{tree}": MAX_DEPTH for tree in range(MAX_TREES)},
    check=CHECK_BITS,
    label=8,
    landmark=1,
    reports=1,
    fate=2,
    is_report=1,
)

# A report is these three words in a row. Coordinates are the sensor's, and are 0 unless `found`.
REPORT_PARTS = (
    Layout(t_us=32, label=8, found=1, expired=1, confidence=8, spare=11, part=2, is_report=1),
    Layout(x=15, y=15, spare=31, part=2, is_report=1),
    Layout(box_x=15, box_y=15, box_w=15, box_h=15, spare=1, part=2, is_report=1),
)


def pack_inputs(events: np.ndarray) -> np.ndarray:
    t_us, x, y, p = (events[name].astype(np.uint64) for name in ("t_us", "x", "y", "p"))
    largest = (1 << INPUT.widths["x"]) - 1
    x, y = np.minimum(x, largest), np.minimum(y, largest)
    return INPUT.pack(t_us=t_us, x=x, y=y, p=p, tick=(p == TICK).astype(np.uint64))


def pack_reports(reports: np.ndarray) -> np.ndarray:
    """The words of `REPORT` rows, by report and part."""
    words = np.empty((len(reports), len(REPORT_PARTS)), np.uint64)
    for part, layout in enumerate(REPORT_PARTS):
        names = set(layout.widths) & set(REPORT.names or ())
        fields = {name: reports[name].astype(np.uint64) for name in names}
        words[:, part] = layout.pack(**fields, part=part, is_report=1)
    return words


def pack_results(answers: Answers) -> np.ndarray:
    """The `RESULT` of each row. The answers need their `checks`."""
    fields: dict[str, Any] = {f"word{tree}": words for tree, words in enumerate(answers.words.T)}
    fields |= {"label": answers.labels, "landmark": answers.is_landmark, "check": answers.checks}
    results = RESULT.pack(fate=answers.fates.astype(np.uint64))
    results[answers.fates == Fate.KEPT] |= RESULT.pack(
        **{name: values.astype(np.uint64) for name, values in fields.items()}
    )
    results[answers.report_rows] |= RESULT.pack(reports=1)
    return results
