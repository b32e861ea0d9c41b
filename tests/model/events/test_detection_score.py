import numpy as np
import pytest

from tectum.events.answers import REPORT
from tectum.events.data.boxes import EventBoxes
from tectum.events.data.detection_score import DetectionScore
from tectum.events.evaluation import EventEvaluation
from tectum.events.outputs.report import report_text

CLASSES = ("background", "cup", "pen")
CUP = EventBoxes(np.array([0, 100]), np.array([[10.0, 10, 10, 10], [0] * 4]), np.array(["cup"] * 2))


def reports(*rows):
    made = np.zeros(len(rows), REPORT)
    for report, (t_us, label, x) in zip(made, rows, strict=True):
        report["t_us"], report["label"], report["found"] = t_us, label, x is not None
        report["x"], report["y"] = x or 0, 15
        report["box_x"], report["box_y"], report["box_w"], report["box_h"] = 10, 10, 5, 10
    return made


def test_each_kind_of_window_counts_as_the_paper_counts_it():
    right, wrong_class, outside, missed = (1, 1, 15), (2, 2, 19), (3, 1, 20), (4, 0, None)
    after_it_left, rightly_nothing = (100, 1, 15), (101, 0, None)
    rows = reports(right, wrong_class, outside, missed, after_it_left, rightly_nothing)
    score = DetectionScore.of(rows, CUP, 1, CLASSES)
    score += DetectionScore.of(reports((1, 1, 15)), None, 0, CLASSES)
    assert score.figures() == pytest.approx(
        {
            "precision": 2 / 5,
            "recall": 2 / 4,
            "precision_with_class": 1 / 5,
            "recall_with_class": 1 / 4,
            "box_overlap": 2 * 0.5 / 5,
            "detections": 5,
            "windows_with_object": 4,
        }
    )


def test_an_object_that_gets_no_report_is_missed():
    assert DetectionScore.of(reports(), CUP, 1, CLASSES) == DetectionScore(present=1)


def test_the_printed_report_has_a_scene_models_scores_of_objects():
    objects = {"nmotda": 0.9, "nmotda_iou_50": 0.7, "class_blind": 0.95}
    labels = np.array([0, 1])
    text = report_text(EventEvaluation(("a", "b"), labels, labels, None, None, objects))
    assert "NMOTDA 0.900, at an overlap of 0.5 0.700, class-blind 0.950" in text
