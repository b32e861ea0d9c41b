import av
import numpy as np
import pytest

from tectum.events.answers import REPORT, Answers, Fate
from tectum.events.outputs import drawing
from tectum.events.stream import TICK, Sensor, make_events

SENSOR = Sensor(40, 30)


def answered(t_us, found_at=None):
    events = make_events(np.array(t_us), 5, 5, 1)
    reports = np.zeros(int(found_at is not None), REPORT)
    reports["found"], reports["x"], reports["y"], reports["label"] = True, 30, 10, 1
    kept = np.ones(len(events), np.uint8)
    rows = np.array([found_at] * len(reports), int)
    return events, Answers(kept * Fate.KEPT, kept[:, None], kept, kept == 1, rows, reports)


def test_frames_follow_stream_time_across_chunks_and_hold_the_report():
    chunks = [answered([1000, 2000, 40_000]), answered([41_000, 30, 140_000], found_at=0)]
    snapshots = list(drawing.snapshots(chunks))
    assert [len(snapshot.events) for snapshot in snapshots] == [2, 3, 0, 0, 1]
    assert [snapshot.report is not None for snapshot in snapshots] == [
        False,
        True,
        True,
        True,
        True,
    ]


def test_the_place_is_marked_where_it_was_reported():
    (snapshot,) = drawing.snapshots([answered([0, 1], found_at=1)])
    scene, _ = drawing.draw(snapshot, ("a", "$\\frac{ü"), SENSOR, 400)
    rows, columns = np.nonzero((scene[-300:, :, 1] == 255) & (scene[-300:, :, 0] < 100))
    assert np.allclose((columns.mean(), rows.mean()), (305, 105), atol=1)


def test_the_captions_tell_the_time_and_the_class_of_the_box():
    events, answers = answered([5_000_000, 5_010_000, 5_080_000], found_at=0)
    answers.labels[1:] = 0  # Another class leads by the end of the frame.
    first, silent, _ = drawing.snapshots([(events, answers)])
    assert drawing.captions(first, ("a", "b")) == ("b", "5.010 s, at 30, 10")
    assert drawing.captions(silent, ("a", "b")) == ("b", "5.043 s, at 30, 10")


def test_a_day_of_silence_and_its_ticks_make_a_short_video(tmp_path):
    events, answers = answered([0, 86_400_000_000])
    events["p"][1], answers.fates[1] = TICK, Fate.TICK
    answers = answers._replace(labels=answers.labels[:1], is_landmark=answers.is_landmark[:1])
    drawing.write_video(tmp_path / "out.mp4", ("a", "b"), SENSOR, [(events, answers)])
    with av.open(tmp_path / "out.mp4") as video:
        assert video.streams.video[0].frames == 3 * drawing.FPS + 1


@pytest.mark.parametrize("fault", ["wild", "reset"])
def test_the_video_goes_on_after_a_wild_time_or_a_clock_reset(fault):
    t_us = np.arange(0, 2_000_000, 500)
    if fault == "wild":
        t_us[1000] = 10**12
    else:
        t_us[1000:] -= 10**9
    snapshots = list(drawing.snapshots(answered(part) for part in np.split(t_us, 40)))
    sizes = [len(snapshot.events) for snapshot in snapshots]
    assert sum(sizes) == len(t_us) and max(sizes) < 100 and np.count_nonzero(sizes) >= 59
