"""Long recordings among short ones, and boxes that do not belong to their recording."""

from dataclasses import replace

import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.events.data.boxes import EventBoxes, write_boxes
from tectum.events.evaluation import evaluate
from tectum.events.outputs.report import write_report
from tectum.events.params import EventParams
from tectum.events.recording import recording_of
from tectum.events.stream import Sensor, make_events
from tectum.events.training.corpus import Corpus, Take
from tectum_sim.cases.random_model import random_model

SENSOR = Sensor(32, 32)


def steady(events, start_us=0):
    return make_events(start_us + 20 * np.arange(events), 5, 5, 1)


def boxes(*t_us, x=0, last_size=10):
    xywh = np.tile([x, 0, 10.0, 10], (len(t_us), 1))
    xywh[-1, 2:] = last_size
    return EventBoxes(np.array(t_us), xywh, np.full(len(t_us), "a"))


def corpus_with(own, start_us=0):
    takes = [
        Take(recording_of(steady(12_000, start_us)), 0, own),
        Take(recording_of(steady(500)), 1),
    ]
    return Corpus.of(["a", "background"], SENSOR, takes).held()


@pytest.fixture
def model():
    return replace(random_model(EventParams(SENSOR, 2, depth=2, words=4)), classes=("a", "b|*c*"))


def saved(folder, recordings):
    for name, events in recordings.items():
        (folder / name).parent.mkdir(exist_ok=True)
        np.save(folder / name, events)
    return folder


@pytest.mark.parametrize(
    ("own", "start_us", "message"),
    [
        (boxes(0, 240_000), 17 * 10**14, "0 to 240000 us.*1700000000000000.*another clock"),
        (boxes(0, 240_000), 200_000, "another clock"),
        (boxes(10**9, 10**9 + 240_000), 0, "another clock"),
        (boxes(0, 120, 240), 0, "milliseconds"),
        (boxes(0, 240_000_000), 0, "nanoseconds"),
        (boxes(0, 240_000, x=20), 0, "hold none of its events"),
        (boxes(0, 230_000, last_size=0), 0, "no sample of 'a'"),
    ],
)
def test_boxes_that_would_teach_nothing_are_refused(own, start_us, message):
    with pytest.raises(TectumError, match=message):
        corpus_with(own, start_us)


@pytest.mark.parametrize("own", [boxes(0), boxes(10**6, 1_010_000), boxes(0, 10**7)])
def test_boxes_may_stand_still_or_cover_a_part_or_more(own):
    assert [clip.label for clip in corpus_with(own, 10**6)] == [0, 1]


def test_eval_refuses_such_boxes_too(model, tmp_path):
    saved(tmp_path, {"a/1.npy": steady(3000, 10**12)})
    write_boxes(tmp_path / "a/boxes.csv", boxes(0, 60_000))
    with pytest.raises(TectumError, match=r"1\.npy run from"):
        evaluate(model.to_file(), tmp_path)


@pytest.mark.parametrize("events", [60_000, 500_000])
def test_all_of_a_long_recording_among_short_ones_is_learnt(events):
    takes = [Take(recording_of(steady(12_000)), 0)] * 24 + [Take(recording_of(steady(events)), 1)]
    corpus = Corpus.of("ab", SENSOR, takes)
    assert [len(clip.events) for clip in corpus if not clip.label] == [12_000] * 24
    ends = np.sort([clip.events["t_us"][-1] // 20 for clip in corpus if clip.label])
    assert np.diff([0, *ends, events]).max() < 12_001


def test_eval_scores_a_long_recording_by_its_windows(model, tmp_path):
    slow = steady(30_000)
    slow["t_us"] *= 50
    saved(tmp_path, {"a/short.npy": steady(30_000), "b|*c*/long.npy": slow})
    evaluation = evaluate(model.to_file(), tmp_path)
    assert evaluation.confusion.sum(axis=1).tolist() == [1, 11]
    write_report(evaluation, tmp_path / "report.md")
    assert r" b\|\*c\* |" in (tmp_path / "report.md").read_text()
