import csv

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import tectum
from tectum.events.simulator import fly

QUICK = {"preset": "paper-fpga", "settings": {"words": 40}}


class TonicSet:
    """Has what a tonic data set has, with tonic's fields and their order."""

    sensor_size = (32, 32, 2)

    def __init__(self, recordings, labels, classes):
        self.recordings, self.labels, self.classes = recordings, labels, list(classes)

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        events = self.recordings[index]
        fields = [events[name] for name in ("x", "y", "t_us", "p")]
        return np.rec.fromarrays(fields, [(name, int) for name in "xytp"]), self.labels[index]


@pytest.fixture(scope="module")
def model(lines_folder):
    return tectum.events.train(lines_folder, **QUICK)


def test_every_form_of_the_data_trains_the_same_model(lines, lines_folder, model):
    recordings, labels, classes = lines(range(10))
    names = [classes[label] for label in labels]
    paths = [lines_folder / "Train" / name / f"{at}.npy" for at, name in enumerate(names)]
    for data, given in [
        (recordings, names),
        (paths, names),
        (list(zip(paths, names, strict=True)), None),
        (TonicSet(recordings, labels, classes), None),
    ]:
        other = tectum.events.train(data, given, **QUICK)
        assert other.classes == model.classes
        assert np.array_equal(other.tensors["weights"], model.tensors["weights"])


@pytest.mark.parametrize("preset", ["default", "paper-fpga", "pca-rect", "vpca-rect"])
def test_every_model_predicts_is_saved_and_is_evaluated(lines, preset, tmp_path):
    recordings, labels, classes = lines(range(4), events=600)
    settings = {"variations": ()} if preset == "default" else {"words": 40}
    trained = tectum.events.train(
        recordings, labels, classes=classes, preset=preset, settings=settings
    )
    trained.save(tmp_path / "model")
    model, (tests, truth, _) = tectum.load(tmp_path / "model"), lines(range(50, 54), events=600)
    assert np.array_equal(model.scores(tests), trained.scores(tests))
    accuracy = np.mean(np.array(model.predict(tests)) == np.array(classes)[truth])
    assert tectum.events.evaluate(model, tests, truth).accuracy == accuracy > 0.6


def test_labels_that_are_numbers_keep_their_meaning(lines):
    recordings, labels, _ = lines(range(4), events=600)
    model = tectum.events.train(recordings, 1 + labels**4, **QUICK)
    assert model.classes == ("1", "2", "17")
    assert tectum.events.evaluate(model, recordings[4:], 1 + labels[4:] ** 4).accuracy > 0.8


@pytest.mark.parametrize("every_event", [False, True])
def test_run_gives_the_rows_that_are_written(every_event, tmp_path):
    flights = [fly(label, 0, 0.1) for label in ("drone", "background")]
    events = [flight.events for flight in flights]
    boxes = [flight.boxes for flight in flights]
    model = tectum.events.train(events, ["drone", "background"], boxes=boxes, **QUICK)
    tectum.events.write_run(model, events[0], tmp_path / "out.csv", every_event=every_event)
    with (tmp_path / "out.csv").open() as file:
        written = list(csv.DictReader(file))
    rows = model.run(events[0], every_event=every_event)
    assert [{k: "" if v is None else str(v) for k, v in row.items()} for row in rows] == written
    assert len(written) > 1


def test_the_fpga_presets_cross_validate(lines):
    recordings, labels, _ = lines(range(6), events=600)
    assert (
        cross_val_score(tectum.events.FpgaClassifier(**QUICK), recordings, labels, cv=2).min() > 0.6
    )


def test_a_slip_is_named(lines, lines_folder, model):
    recordings, labels, _ = lines(range(2))
    for call, message in [
        (lambda: model.predict(recordings[0]), "Give a list"),
        (lambda: model.predict("flight.npy"), "Give a list"),
        (lambda: tectum.events.train(recordings), "no labels"),
        (lambda: tectum.events.train(recordings, labels[1:]), "6 recordings and 5 labels"),
        (lambda: tectum.events.train(lines_folder, labels), "Leave out the labels"),
        (lambda: tectum.events.evaluate(model, recordings, 6 * ["cat"]), "'cat'"),
        (lambda: tectum.video.evaluate(model, lines_folder), "a model for events"),
    ]:
        with pytest.raises(tectum.TectumError, match=message):
            call()
