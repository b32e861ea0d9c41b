"""Preset `scene` from recordings to rows, on shapes that a few hundred steps can learn."""

import cv2
import numpy as np
import pytest

import tectum
from tectum.events.data.boxes import read_boxes
from tectum.events.recording import open_recording
from tectum.events.stream import join_events, make_events
from tectum.files.video_writer import write_video

SENSOR = (48, 48)
OUTLINES = {
    "bar": np.linspace(-9, 9, 60) + 0j,
    "ring": 7 * np.exp(1j * np.linspace(0, 2 * np.pi, 60)),
}


def filmed(name, centre, count, seed=0, step_us=100):
    random = np.random.default_rng(seed)
    points = random.choice(OUTLINES[name], count) + centre + random.normal(0, 0.5, count) * (1 + 1j)
    noise = random.random(count) < 0.05
    x, y = (np.where(noise, random.integers(0, 48, count), at) for at in (points.real, points.imag))
    return make_events(step_us * np.arange(count), x, y, random.integers(0, 2, count))


def test_a_detector_from_no_boxes_finds_two_objects_where_they_are(tmp_path):
    recordings = [filmed(name, 24 + 24j, 30_000) for name in OUTLINES]
    settings = {"steps": 300, "threshold": 0.4}
    tectum.events.train(
        recordings, [*OUTLINES], preset="scene", sensor=SENSOR, settings=settings, jobs=1
    ).save(tmp_path / "model")
    model = tectum.load(tmp_path / "model")
    places = {"bar": 33 + 37j, "ring": 13 + 12j}
    both = join_events([filmed(*each, 3000, seed=1) for each in places.items()])
    rows = list(model.run(both[np.argsort(both["t_us"], kind="stable")]))
    found = [row for row in rows if row["status"] == "found"]
    assert len(found) >= 1.8 * len({row["t_us"] for row in rows[:-1]}) > 10
    assert all(abs(complex(row["x"], row["y"]) - places[row["label"]]) < 4 for row in found)
    assert len({(row["label"], row["track"]) for row in found}) == 2
    assert list(model.predict(recordings)) == [*OUTLINES]
    with pytest.raises(tectum.TectumError, match="Leave out --every-event"):
        next(model.run(both, every_event=True))


def test_short_clips_train_a_classifier_that_answers_at_their_end():
    names = 20 * [*OUTLINES]
    clips = [filmed(name, 20 + 24j + seed % 9, 400, seed) for seed, name in enumerate(names)]
    options = {"preset": "scene", "sensor": SENSOR, "settings": {"steps": 40}, "jobs": 1}
    model = tectum.events.train(clips[:30], names[:30], **options)
    assert model.parameters["notes"]["task"] == "classify"
    assert tectum.events.evaluate(model, clips[30:], names[30:], jobs=1).accuracy == 1
    rows = list(model.run(clips[-1]))
    assert [(row["status"], row["label"]) for row in rows] == [("found", "ring"), ("end", "ring")]


@pytest.fixture
def clip(tmp_path):
    """A bright square that crosses a dark frame, and is boxed until its sixth frame."""
    (folder := tmp_path / "street").mkdir()
    rows = ["frame,x,y,w,h,label"]
    with write_video(folder / "video.mp4", 25) as write:
        for frame in range(8):
            left, image = 8 + 4 * frame, np.full((48, 64, 3), 40, np.uint8)
            write(cv2.rectangle(image, (left, 16, 12, 12), (200, 200, 200), -1))
            rows += [f"{frame},{left},16,12,12,car"] * (frame < 6)
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize("name", ["", "video.mp4"])
def test_a_clip_becomes_events_at_its_moving_edges_with_its_boxes(clip, name, tmp_path):
    (path,) = tectum.events.simulate(clip / name, tmp_path / "events")["recordings"]
    events, boxes = open_recording(path).read(), read_boxes(path.replace(".npy", ".boxes.csv"))
    assert boxes.t_us.tolist() == list(range(0, 320_000, 40_000))
    assert boxes.is_shown.tolist() == [True] * 6 + [False] * 2
    third = events[events["t_us"] // 40_000 == 2]
    for polarity, column in (1, 29.5), (0, 17.5):
        own = third[third["p"] == polarity]
        assert np.median(own["x"]) == pytest.approx(column, abs=1)
        # The logarithm of 216 / 56, over the contrast, for each of the edge's pixels.
        assert len(own) == pytest.approx(6.3 * 4 * 12, rel=0.25)
