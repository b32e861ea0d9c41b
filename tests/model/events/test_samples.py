from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tectum.events.data import samples
from tectum.events.data.boxes import EventBoxes
from tectum.events.stream import make_events

CLASSES = ("background", "cup", "pen")


def in_chunks(count, size):
    events = make_events(np.arange(count), 0, 0, 0)
    return SimpleNamespace(chunks=lambda: (events[i : i + size] for i in range(0, count, size)))


@given(st.integers(1, 120), st.lists(st.tuples(st.integers(0, 69), st.integers(1, 30)), max_size=8))
def test_spans_are_cut_alike_from_chunks_of_any_size(size, places):
    spans = sorted((start, start + length) for start, length in places)
    source = in_chunks(100, size)
    for (start, stop), events in zip(spans, samples.cut(source, spans), strict=True):
        assert events["t_us"].tolist() == list(range(start, stop))
        streamed = np.concatenate([part["t_us"] for part in samples.between(source, start, stop)])
        assert streamed.tolist() == list(range(start, stop))


def test_the_last_fifth_gives_a_sample_of_10000_events_every_2000():
    spans = samples.sample_spans(samples.holdout_start(70_000, 0.2), 70_000)
    assert spans == [(56_000, 66_000), (58_000, 68_000), (60_000, 70_000)]
    assert samples.sample_spans(800, 1000) == [(800, 1000)]


@pytest.mark.parametrize(
    ("t_us", "expected"), [(-5, "cup"), (10, "pen"), (25, "background"), (30, "cup"), (40, "cup")]
)
def test_boxes_overrule_the_folder(t_us, expected):
    rows = [(0, 4, "cup"), (10, 4, "pen"), (20, 0, "cup"), (30, 4, "pen"), (30, 4, "cup")]
    times, sides, names = map(np.array, zip(*rows, (40, 4, "object"), strict=True))
    boxes = EventBoxes(times, np.repeat(sides[:, None], 4, axis=1), names)
    assert CLASSES[samples.label_at(t_us, 1, boxes, CLASSES)] == expected
