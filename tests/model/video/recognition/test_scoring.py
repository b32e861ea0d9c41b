from dataclasses import replace
from unittest.mock import patch

import cv2
import motmetrics
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tectum.errors import TectumError
from tectum.files.video_writer import write_video
from tectum.video.data.labels import Boxes
from tectum.video.scores import matching
from tectum.video.scores.curves import curve, plot_curves
from tectum.video.scores.matching import match
from tectum.video.scores.scoring import Trial, read_trial, score
from tectum_firmware.overlap import ious

SEEDS = st.integers(0, 2**32 - 1)


def crowd(rng, count, frames=4, turned=False):
    xywh = np.hstack([rng.uniform(0, 40, (count, 2)), rng.uniform(10, 30, (count, 2))])
    return Boxes(
        rng.integers(frames, size=count),
        xywh,
        rng.choice(["car", "person"], count).astype(object),
        angle=rng.uniform(-180, 180, count) * turned,
        score=rng.integers(1, 6, count) / 5,
    )


def row(*lefts, label="car", **columns):
    return Boxes(0, np.array([(left, 0, 10, 10) for left in lefts], float), label, **columns)


@given(SEEDS, st.sampled_from([0.2, 0.5]))
def test_misses_and_false_positives_equal_motmetrics(seed, iou):
    rng = np.random.default_rng(seed)
    truth, found = crowd(rng, 25), crowd(rng, 30)
    accumulator, names = motmetrics.MOTAccumulator(auto_id=True), np.arange(30)
    for frame in range(4):
        for label in ("car", "person"):
            ours, theirs = ((b.frame == frame) & (b.label == label) for b in (truth, found))
            overlaps = motmetrics.distances.boxiou(truth.xywh[ours, None], found.xywh[None, theirs])
            distances = np.where(overlaps >= iou, 1 - overlaps, np.nan)
            accumulator.update(names[:25][ours], names[theirs], distances)
    kinds = list(accumulator.mot_events.Type)
    figures = score([Trial(truth, found, 4)], iou)
    assert (figures["misses"], figures["false_positives"]) == (
        kinds.count("MISS"),
        kinds.count("FP"),
    )
    assert figures["nmotda"] == pytest.approx(1 - (kinds.count("MISS") + kinds.count("FP")) / 25)


@given(SEEDS, st.booleans())
def test_truth_scores_one_against_itself(seed, turned):
    truth = crowd(np.random.default_rng(seed), 12, turned=turned)
    figures = score([Trial(truth, truth, 4)], iou=1)
    assert [figures[key] for key in ("nmotda", "wnmotda", "class_blind", "fppi")] == [1, 1, 1, 0]


@given(SEEDS)
def test_oriented_overlap_equals_opencv(seed):
    pair = replace(crowd(np.random.default_rng(seed), 2, frames=1, turned=True), label="car")
    shared, _ = cv2.intersectConvexConvex(*pair.corners().astype(np.float32))
    iou = shared / (pair.xywh[:, 2:].prod(axis=1).sum() - shared)
    assert not match(pair[:1], pair[1:], iou + 1e-3)[0].hit[0]
    assert iou < 2e-3 or match(pair[:1], pair[1:], iou - 1e-3)[0].hit[0]


def test_assignment_is_optimal_where_the_closest_pair_is_not():
    assert score([Trial(row(0, 6), row(2, -5), 1)])["nmotda"] == 1


def test_labels_count_and_nothing_merges_but_in_the_class_blind_score():
    figures = score([Trial(row(0), row(0, 2, label="bus"), 1)])
    assert (figures["nmotda"], figures["class_blind"]) == (-2, 1)
    assert score([Trial(row(0), row(0, 2), 1)])["nmotda"] == 0


def test_an_ignored_region_is_neither_missed_nor_a_false_positive():
    region = Boxes(0, np.array([[40.0, 0, 100, 100]]), "", ignore=True)
    figures = score([Trial(Boxes.concatenate([row(0), region]), row(0, 50, 70, 200), 2)])
    assert (figures["objects"], figures["pd"], figures["fppi"]) == (1, 1, 0.5)


def test_wnmotda_leaves_out_the_clips_that_lack_a_class_and_per_class_does_not():
    people = row(100, label="person")
    trials = [Trial(row(0, 20, 40), row(0, 20, 40), 1), Trial(row(0), people, 1)]
    figures = score([*trials, Trial(people, people, 1)])
    assert figures["per_class"] == {"car": 0.75, "person": 0}
    assert (figures["wnmotda"], figures["nmotda"]) == (0.8, 0.6)


@given(SEEDS, st.booleans())
def test_a_crowded_frame_scores_in_parts_as_it_does_whole(seed, turned):
    rng = np.random.default_rng(seed)
    truth, found = (crowd(rng, 40, frames=1, turned=turned) for _ in range(2))
    truth.xywh[:, :2], found.xywh[:, :2] = 3 * truth.xywh[:, :2], 3 * found.xywh[:, :2]
    whole = score([Trial(truth, found, 1)], 0.1)
    with patch.object(matching, "_CROWD", 3):
        in_parts = score([Trial(truth, found, 1)], 0.1)
    assert all(whole[key] == in_parts[key] for key in ("nmotda", "class_blind", "per_class"))


def test_a_confusion_of_classes_shows():
    found = Boxes.concatenate([row(0, 200), row(21, label="bus")])
    assert score([Trial(row(0, 20, 40), found, 1)])["object_confusion"] == {
        "background": {"car": 1},
        "car": {"background": 1, "bus": 1, "car": 1},
    }


@given(SEEDS)
def test_idf1_equals_motmetrics(seed):
    rng, accumulator = np.random.default_rng(seed), motmetrics.MOTAccumulator(auto_id=True)
    frames = np.arange(8).repeat(4)
    places = np.column_stack([np.tile(np.arange(4) * 9.0, 8), np.tile([0, 20, 20], (32, 1))])
    truth = Boxes(frames, places, "car", track=np.tile(np.arange(4), 8))
    tracks = np.concatenate([rng.permutation(6)[:4] for _ in range(8)])
    found = Boxes(frames, places + rng.normal(0, 2, (32, 4)), "car", track=tracks)
    for true, given_ in zip(truth.by_frame().values(), found.by_frame().values(), strict=True):
        overlaps = ious(true.xywh, given_.xywh)
        accumulator.update(
            true.track, given_.track, np.where(overlaps >= 0.5, 1 - overlaps, np.nan)
        )
    wanted = motmetrics.metrics.create().compute(accumulator, metrics=["idf1"])["idf1"][0]
    assert score([Trial(truth, found, 8)])["idf1"] == pytest.approx(wanted)
    assert "idf1" not in score([Trial(truth, replace(found, track=-1), 8)])


@given(SEEDS)
def test_each_point_of_a_curve_is_the_score_at_its_threshold(seed):
    rng = np.random.default_rng(seed)
    truth, found = (replace(crowd(rng, 20), label="car") for _ in range(2))
    for threshold, fppi, pd in zip(*curve([Trial(truth, found, 4)], 0.2, "car"), strict=True):
        figures = score([Trial(truth, found[found.score >= threshold], 4)])
        assert (fppi, pd) == (figures["fppi"], figures["pd"])


def test_a_class_name_stays_text_in_the_plot(tmp_path):
    odd = row(0, label=r"_$\nosuch$")
    plot_curves([Trial(odd, odd, 1), Trial(row(0), Boxes.empty(), 1)], 0.2, tmp_path / "roc.svg")
    assert r"_$\nosuch$" in (tmp_path / "roc.svg").read_text()


def test_files_are_aligned_by_image_and_empty_truth_is_refused(tmp_path):
    files = {"truth": "a.jpg,b.jpg", "found": "c.jpg,b.jpg", "empty": ""}
    for name, images in files.items():
        rows = "".join(f"{image},0,0,9,9,car\n" for image in images.split(",") if image)
        (tmp_path / f"{name}.csv").write_text("image,x,y,w,h,label\n" + rows)
    figures = score([read_trial(tmp_path / "truth.csv", tmp_path / "found.csv")])
    assert (figures["pd"], figures["fppi"]) == (0.5, 1 / 3)
    assert score([read_trial(tmp_path / "truth.csv", tmp_path / "empty.csv")])["nmotda"] == 0
    with pytest.raises(TectumError, match="no boxes"):
        read_trial(tmp_path / "empty.csv", tmp_path / "found.csv")


def test_a_clip_does_not_end_at_its_last_box(tmp_path):
    truth, found = tmp_path / "boxes.csv", tmp_path / "found.csv"
    truth.write_text("frame,x,y,w,h,label\n1,0,0,9,9,a\n")
    found.write_text("frame,x,y,w,h,label\n1,20,20,9,9,a\n")
    assert score([read_trial(truth, found, frames=50)])["fppi"] == 1 / 50
    with write_video(tmp_path / "video.mp4", 25) as write:
        for _ in range(20):
            write(np.zeros((32, 32, 3), np.uint8))
    assert score([read_trial(truth, found)])["fppi"] == 1 / 20
