from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tectum.video.classify.classifier import one_for_each_object
from tectum.video.classify.head import Head, Verdicts
from tectum.video.classify.linking import Linker
from tectum.video.convnet.network import Network
from tectum.video.model import VideoModel
from tectum.video.recogniser import Recogniser
from tectum.video.simulator import simulate
from tectum_firmware.scene.decoding import Candidates


def verdicts(*rows):
    table = np.array(rows, float).reshape(-1, 6)
    return Verdicts(table[:, :4], table[:, 4:], np.ones(len(table)))


def linked(frames, homography=None):
    linker, answers = Linker(2, 10, threshold=0.4, motion_weight=1), []
    for frame in frames:
        linker.expect(homography)
        answers += linker.update(frame.candidates)
    return [objects.above(0.4) for objects in answers + linker.flush()]


def test_a_gap_is_bridged_a_flicker_dropped_and_a_label_kept():
    frames = [verdicts([3 * n, 0, 10, 20, 0.95, 0]) for n in range(20)]
    frames[8] = verdicts([200, 0, 10, 20, 0.55, 0])
    frames[12] = verdicts([36, 0, 10, 20, 0.3, 0.65])
    answers = linked(frames)
    assert [objects.boxes.tolist() for objects in answers] == [
        [[3 * n, 0, 10, 20]] for n in range(20)
    ]
    assert {(objects.labels[0], objects.tracks[0]) for objects in answers} == {(0, 1)}


def test_before_a_moving_camera_a_doubtful_object_must_move_over_the_ground():
    pan = np.array([[1, 0, 4], [0, 1, 0], [0, 0, 1.0]])
    followed = [100, 50, 10, 20, 0.7, 0]
    frames = [verdicts([4 * n, 0, 10, 20, 0.7, 0], followed) for n in range(12)]
    assert all(objects.boxes.tolist() == [followed[:4]] for objects in linked(frames, pan))


def test_a_clip_of_one_frame_keeps_its_objects():
    assert linked([verdicts([0, 0, 10, 20, 0.6, 0])])[0].scores.tolist() == [0.6]


def test_tracks_move_with_the_camera_and_end_when_unseen():
    linker = Linker(2, 10, threshold=0.4, motion_weight=1)
    linker.update(verdicts([10, 10, 10, 20, 0.9, 0]).candidates)
    pan = np.array([[1, 0, 30], [0, 1, 0], [0, 0, 1.0]])
    assert linker.expect(pan).tolist() == [[40, 10, 10, 20]]
    for _ in range(10):
        linker.update(verdicts().candidates)
    assert not len(linker.expect(None))


def test_parts_of_an_object_go_but_a_person_before_a_bus_stays():
    bus, part, person = [0, 0, 100, 50, 0.9, 0], [0, 0, 30, 30, 0.8, 0], [50, 9, 9, 30, 0, 0.7]
    kept = one_for_each_object(verdicts(part, person, bus), 0.4)
    assert kept.boxes.tolist() == [bus[:4], person[:4]]


def test_objects_that_outrun_their_length_are_left_as_each_frame_shows_them():
    random = np.random.default_rng(0)
    lanes = [np.flatnonzero(random.random(8) < 0.4) for _ in range(60)]
    frames = [
        verdicts(*([40 * n + random.uniform(-8, 8), 0, 20, 10, 0.9, 0] for n in lane))
        for lane in lanes
    ]
    for frame, objects in list(zip(frames, linked(frames), strict=True))[2:]:
        assert sorted(objects.boxes.round(6).tolist()) == frame.boxes.round(6).tolist()


def test_a_gap_is_not_bridged_where_nothing_moves():
    linker, answers = Linker(2, 10, threshold=0.4, motion_weight=1), []
    for n in range(20):
        linker.expect(None)
        frame = verdicts() if n == 8 else verdicts([0, 0, 10, 20, 0.95, 0])
        answers += linker.update(
            frame.candidates, moving=lambda boxes, n=n: np.full(len(boxes), float(n != 8))
        )
    counts = [len(objects.above(0.4).boxes) for objects in answers + linker.flush()]
    assert counts == [1] * 8 + [0] + [1] * 11


def test_no_box_grows_past_the_models_largest_size(monkeypatch):
    """This network makes each box a little larger, every time that it sees it."""
    model = VideoModel.load(Path(__file__).parents[3] / "stored_models/video-1.tectum")
    model = replace(model, head=Head(2), settings=replace(model.settings, max_size=0.3))
    outputs = np.array([-5, 5, 0, 0, 0.05, 0.05, 5.0])
    monkeypatch.setattr(Network, "scores", lambda _, rows: np.tile(outputs, (len(rows), 1)))
    recognise = Recogniser(replace(model, classes=("thing",)))
    images = [image for image, _ in simulate(frames=12)]
    largest = [objects.boxes[:, 2:].max(initial=0) for _, objects in recognise(images)]
    assert 0 < max(largest) <= 0.3 * np.sqrt(images[0][..., 0].size) + 1e-6


@pytest.mark.parametrize(("lag", "first_label"), [(4, 0), (60, 1)])
def test_later_frames_vote_on_the_class_as_far_as_the_lag_reaches(lag, first_label):
    linker, answers = Linker(2, fps=30, threshold=0.5, lag=lag), []
    for frame in range(50):
        scores = np.array([[0.7, 0.2] if frame < 10 else [0.1, 0.9]])
        linker.expect()
        answers += linker.update(
            Candidates(np.array([[50.0 + frame, 50]]), np.full((1, 2), 20.0), scores)
        )
    answers += linker.flush()
    assert [each.labels.tolist() for each in (answers[0], answers[-1])] == [[first_label], [1]]
