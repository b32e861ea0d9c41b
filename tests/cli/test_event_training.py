import csv

import cv2
import numpy as np
import pytest

from tectum.events.simulator import write_flights
from tectum.events.training.settings import read_settings

QUICK = ("--set", "variations=", "--set", "trees=1", "--set", "depth=7", "--set", "cells=1,1")


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flights")
    write_flights(folder, [0], 0.1)
    for table in folder.glob("drone/*boxes.csv"):
        table.write_text(table.read_text().replace("drone", "$\\drone ü"))
    return folder


def test_train_says_what_it_picked_and_eval_reports(tectum, flights, tmp_path):
    model, picture = tmp_path / "model.safetensors", tmp_path / "report.png"
    trained = tectum.json("events", "train", flights, "-o", model, "--crop", "8,0,224,180", *QUICK)
    assert trained["classes"] == ["$\\drone ü", "background", "ground_robot", "landing_pad"]
    assert trained["picked"]["crop"] == [8, 0, 224, 180] and trained["seconds"] > 0
    scored = tectum.json("events", "eval", model, flights, "--report", picture)
    assert scored["accuracy"] == np.trace(scored["confusion"]) / scored["samples"] == 1
    assert scored["precision"] > 0.7 and scored["recall"] > 0.7
    assert cv2.imread(picture).std() > 10


def test_a_software_model_runs_and_is_drawn(tectum, flights, tmp_path):
    model, table, video = (tmp_path / name for name in ("model", "out.csv", "out.mp4"))
    tectum.json(
        "events", "train", flights, "-o", model, "--preset", "pca-rect", "--set", "words=50"
    )
    recording = flights / "landing_pad" / "flight_0.npy"
    tectum.json("events", "run", model, recording, "-o", table, "--video", video)
    with table.open() as rows:
        assert list(csv.DictReader(rows))[-1]["label"] == "landing_pad"
    assert cv2.VideoCapture(video).read()[0]


def test_a_failed_training_leaves_no_file(tectum, flights, tmp_path):
    message = tectum.fails("events", "train", flights, "-o", tmp_path / "model", "--set", "trees")
    assert "--set trees=2" in message and not list(tmp_path.iterdir())


def test_settings_are_read_as_they_are_written():
    texts = ["cells=3,2", "square-root=False", "kernel=linear", "svm_cost=0.5", "variations="]
    expected = [(3, 2), False, "linear", 0.5, ()]
    assert list(read_settings(texts).values()) == expected


@pytest.mark.slow
def test_sweep_plots_every_axis(tectum, tmp_path):
    write_flights(tmp_path / "data", range(3), 0.02)
    points = tectum.json("events", "sweep", tmp_path / "data", "-o", tmp_path / "plot.png")[
        "points"
    ]
    assert len({point["axis"] for point in points}) == 4
    assert cv2.imread(tmp_path / "plot.png").std() > 10


@pytest.mark.slow
def test_the_demo_finds_its_objects_in_rtl(tmp_path, capsys):
    from tectum_cli import demo

    demo.main(tmp_path)
    printed = dict(line.split(": ") for line in capsys.readouterr().out.splitlines())
    assert printed["mismatches"] == "0" and float(printed["recall"]) > 0.9
    assert float(printed["stranger_reported"]) <= 0.25
    assert (tmp_path / "demo.png").is_file() and (tmp_path / "rom" / "kd_tree.mem").is_file()
