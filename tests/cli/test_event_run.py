import csv
from dataclasses import replace

import numpy as np
import pytest

from tectum.events.answers import Fate
from tectum.events.exact import ExactEngine
from tectum.events.fpga.patterns import busy_stream
from tectum.events.params import EventParams
from tectum.events.stream import Sensor, make_events
from tectum_sim.cases.random_model import random_model

PARAMS = EventParams(
    Sensor(32, 24),
    2,
    count_window=128,
    depth=3,
    words=8,
    class_window=128,
    detector="box",
    detect_window=128,
    expiry_us=400_000,
)
CLASSES = ("=cat", 'd,o"g')


@pytest.fixture(scope="module")
def model():
    return replace(random_model(PARAMS), classes=CLASSES)


@pytest.fixture(scope="module")
def events():
    events = busy_stream(PARAMS, 3000)
    return events[(events["p"] < 2) & (events["x"] < 32) & (events["y"] < 24)]


@pytest.fixture
def files(tmp_path, model, events):
    model.save(tmp_path / "model")
    np.save(tmp_path / "events.npy", events)
    return tmp_path / "model", tmp_path / "events.npy"


def rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_every_kept_event_gets_a_row(tectum, files, tmp_path, model, events):
    result = tectum.json("events", "run", *files, "--every-event", "-o", tmp_path / "out.csv")
    answers, table = ExactEngine(model)(events), rows(tmp_path / "out.csv")
    assert (result["events"], result["kept"]) == (len(events), len(table))
    assert result["events_per_s"] > 0
    assert [int(row["t_us"]) for row in table] == list(events["t_us"][answers.fates == Fate.KEPT])
    assert [int(row["word"]) for row in table] == list(answers.words[:, 0])
    assert [row["label"] for row in table] == [("'=cat", 'd,o"g')[k] for k in answers.labels]


def test_the_rtl_writes_the_same_detections(tectum, files, tmp_path):
    for on in "cpu", "rtl":
        tectum.json("events", "run", *files, "--on", on, "-o", tmp_path / f"{on}.csv")
    table = rows(tmp_path / "cpu.csv")
    assert table == rows(tmp_path / "rtl.csv")
    assert {"found", "expired", "end"} <= {row["status"] for row in table}


def test_an_answer_expires_during_a_silence(tectum, files, tmp_path, model):
    replace(model, landmarks=model.landmarks | True).save(files[0])
    t_us = np.append(np.arange(140) * 600, 2_100_000)
    np.save(files[1], make_events(t_us, 9 + np.arange(141) % 2, 9, 1))
    result = tectum.json("events", "run", *files, "-o", tmp_path / "out.csv")
    found, expired = rows(tmp_path / "out.csv")
    assert (found["status"], found["x"], found["box_x"], found["box_w"]) == (
        "found",
        "12",
        "8",
        "8",
    )
    assert (expired["status"], expired["label"], expired["x"]) == ("expired", "", "")
    assert 400_000 < int(expired["t_us"]) - int(found["t_us"]) <= 450_000
    assert result["label"] is None


def test_verify_fails_on_a_changed_rom(tectum, files, tmp_path, events):
    tectum.json("export", files[0], "-o", tmp_path / "roms")
    result = tectum.json("verify", *files, "--rom", tmp_path / "roms")
    assert (result["events"], result["mismatches"]) == (len(events), 0)
    assert result["compared"] > len(events)
    (tmp_path / "roms/svm_bias.mem").write_text("1\n2\n")
    message = tectum.fails("verify", *files, "--rom", tmp_path / "roms")
    assert "is the first to differ, at stage SVM" in message


def test_an_input_is_never_overwritten(tectum, files):
    before = files[1].read_bytes()
    assert "also an input" in tectum.fails("events", "run", *files, "-o", files[1])
    assert files[1].read_bytes() == before


def test_one_output_never_replaces_another(tectum, files, tmp_path):
    both = tmp_path / "both"
    assert "name of its own" in tectum.fails("events", "run", *files, "-o", both, "--video", both)
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as appended:
        done = tectum.run("events", "run", *files, "-o", "/dev/stdout", stdout=appended)
    assert done.returncode != 0
    assert log.read_text() == "earlier\n"


def test_the_authors_model_from_the_command_line(tectum, data, tmp_path):
    model, vectors = tmp_path / "model", data / "reference/vectors.csv.gz"
    assert tectum.json("events", "import", data / "reference", "-o", model)["words"] == 950
    tectum.json("events", "run", model, vectors, "--every-event", "-o", tmp_path / "out.csv")
    given = [[int(row["word"]), int(row["label"])] for row in rows(tmp_path / "out.csv")]
    assert given == np.loadtxt(vectors, int, delimiter=",", skiprows=1)[:, 4:].tolist()
