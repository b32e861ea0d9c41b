import numpy as np
import pytest

from tectum.boards import BOARDS
from tectum.errors import TectumError
from tectum.events.evaluation import evaluate
from tectum.events.exact import ExactEngine
from tectum.events.fpga.fit import shortfall
from tectum.events.model import EventModel
from tectum.events.stages.histogram import bins_of, last_histogram
from tectum.events.stream import Sensor, make_events
from tectum.events.training import train, train_arrays
from tectum.events.training.histograms import MAX_VALUE, VALUE_BITS, FrontEnd
from tectum.events.training.variations import VIEWS

# With all of these pinned, little is left to search.
QUICK = {"trees": 2, "depth": 6, "variations": (), "refractory_us": 0, "neighbour_us": 0}
QUICK |= {"cells": (2, 2), "subsample": 1, "count_window": 500, "square_root": True}


def same(one, other):
    return one.parameters == other.parameters and all(
        np.array_equal(tensor, other.tensors[name]) for name, tensor in one.tensors.items()
    )


@pytest.fixture(scope="module")
def quick(lines_folder):
    return train(lines_folder, settings=QUICK, jobs=1)


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("default", {}),
        ("paper-fpga", {"words": 100}),
        ("pca-rect", {"words": 60}),
        ("vpca-rect", {"words": 60, "first_words": 20, "checks": 1, "kernel": "linear"}),
    ],
)
def test_every_preset_learns_the_shapes(lines_folder, tmp_path, preset, settings):
    train(lines_folder, preset, settings=settings).save(tmp_path / "model")
    figures = evaluate(tmp_path / "model", lines_folder).figures()
    assert figures["confusion"] == (4 * np.eye(3)).tolist()
    assert figures["float_accuracy"] == 1


def test_a_seed_repeats_exactly_on_any_number_of_cores(lines_folder, quick):
    assert same(quick, train(lines_folder, settings=QUICK, jobs=3))
    other = train(lines_folder, settings=QUICK, seed=1)
    assert not np.array_equal(quick.tensors["tree0"], other.tensors["tree0"])


def test_a_dask_cluster_gives_the_same_model(lines_folder, quick):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        assert same(quick, train(lines_folder, settings=QUICK, cluster=cluster.scheduler_address))
        assert cluster.scheduler.n_tasks > 0


def test_training_sees_the_histogram_that_the_engine_weighs(lines, quick):
    model = EventModel.from_file(quick)
    (events, *_), _, _ = lines([7], events=25_000)
    front = FrontEnd(model.params, None, model.forest)
    entries, dense = front(events), np.zeros(front.columns)
    dense[entries >> VALUE_BITS] = entries & MAX_VALUE
    exact = last_histogram(bins_of(*front.words(events)[1:], model.params), model.params).ravel()
    assert np.allclose(dense, exact * min(MAX_VALUE / exact.max(), 1), atol=0.51)

    shared = FrontEnd(model.params, None, model.forest, tied=True, pyramid=True)
    weights, entries = np.random.default_rng(0).normal(size=(shared.columns, 8)), shared(events)
    learnt, run = (
        (entries & MAX_VALUE) @ weights[entries >> VALUE_BITS],
        exact @ shared.fold(weights),
    )
    assert np.allclose(learnt / np.linalg.norm(learnt), run / np.linalg.norm(run), atol=0.002)


def test_inverting_every_polarity_changes_no_score_of_a_model_trained_for_that(lines):
    settings = QUICK | {"variations": "invert", "boosted": True}
    model = EventModel.from_file(train_arrays(*lines(range(6)), settings=settings))
    (_, events, _), _, _ = lines([9])
    plain, inverted = ExactEngine(model), ExactEngine(model)
    plain(events)
    events["p"] ^= 1
    inverted(events)
    assert plain.scores.argmax() == 1 and np.array_equal(plain.scores, inverted.scores)


def test_the_holdout_has_no_effect_on_the_model(lines, tmp_path):
    def trained(folder, spoil):
        for events, _, name in zip(*lines([0], events=50_000), strict=True):
            events["x"][40_000:] //= 1 + spoil
            (folder / name).mkdir(parents=True)
            np.save(folder / name / "recording.npy", events)
        return train(folder, holdout=0.2, settings=QUICK)

    model = trained(tmp_path / "clean", spoil=False)
    assert same(model, trained(tmp_path / "spoilt", spoil=True))
    assert evaluate(model, tmp_path / "clean", holdout=0.2).figures()["samples"] == 3


@pytest.fixture(scope="module")
def streamed(lines):
    """Trained on one long recording of each shape."""
    settings = QUICK | {"variations": VIEWS, "cells": (1, 1), "count_bits": 3, "trees": 1}
    settings |= {"polarity": True, "class_window": 4000, "detect_window": 2000, "svm_cost": 6.0}
    return train_arrays(*lines([0], events=60_000), settings=settings)


def found(model, events):
    return [row for row in model.run(events) if row["status"] == "found"]


def test_windows_of_one_recording_give_no_validation_accuracy(streamed, quick):
    assert streamed.parameters["notes"]["validation_accuracy"] is None
    assert quick.parameters["notes"]["validation_accuracy"] == 1


def test_it_names_a_shape_of_half_the_size_and_says_no_to_a_blend_of_two(lines, streamed):
    (_, level, upright), _, _ = lines([5], events=20_000)
    cross = np.where(np.arange(len(level)) % 2, level, upright)
    cross["t_us"] = level["t_us"]
    assert len(found(streamed, cross)) <= 2
    level["x"], level["y"] = level["x"] // 2 + 8, level["y"] // 2 + 8
    assert [row["label"] for row in found(streamed, level)].count("level") >= 8


def test_two_hot_pixels_are_masked_and_never_detected(lines):
    recordings, labels, classes = lines(range(4))
    for events in recordings:
        events["x"][::10], events["y"][::10] = 3 + np.arange(150) % 2, 28
    model = EventModel.from_file(train_arrays(recordings, labels, classes, settings=QUICK))
    assert np.argwhere(model.hot_pixels).tolist() == [[28, 3], [28, 4]]
    t_us = 20 * np.arange(30_000)
    answers = ExactEngine(model)(make_events(t_us, 3 + t_us // 20 % 2, 28, 1))
    assert not len(answers.labels) and not answers.reports["found"].any()


@pytest.mark.parametrize("preset", ["default", "paper-fpga"])
def test_a_large_sensor_is_downscaled_until_it_fits_the_board(lines, preset):
    recordings, labels, classes = lines(range(3), events=500)
    for events in recordings:
        events["x"] *= 8
        events["y"] *= 8
    settings = {"variations": ()} if preset == "default" else {"words": 50}
    options = {"sensor": Sensor(1280, 720), "board": "ulx3s", "settings": settings}
    params = EventModel.from_file(
        train_arrays(recordings, labels, classes, preset, **options)
    ).params
    assert params.downscale > 1 and shortfall(params, BOARDS["ulx3s"]) is None


@pytest.mark.parametrize("preset", ["default", "paper-fpga", "pca-rect"])
def test_one_short_recording_of_each_class_is_enough(lines, preset):
    assert train_arrays(*lines([0], events=300), preset).classes == ("falling", "level", "upright")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "best"}, "no preset 'best'"),
        ({"holdout": 20}, "between 0 and 1"),
        ({"seed": -1}, "--seed is -1"),
        ({"jobs": 0}, "--jobs is 0"),
        ({"settings": {"grid": 9}}, "no setting 'grid'"),
        ({"settings": {"cells": 3}}, "as in cells=1,1"),
        ({"settings": {"trees": 9}}, "trees is 9, and must be from 1 to 4"),
        ({"settings": {"crop": (0, 0, 99, 9)}}, "crop's width is 99"),
        ({"settings": {"variations": "blur"}}, "'blur' is no variation"),
        ({"settings": {"trees": 4, "depth": 11, "cells": (8, 8), "weight_bits": 30}}, "RAMs"),
        ({"preset": "pca-rect", "settings": {"grid": 4}}, "grid is 4"),
        ({"preset": "paper-fpga", "settings": {"crop": (0, 0, 1, 1)}}, "Hardly any events"),
    ],
)
def test_an_impossible_request_is_refused_by_name(lines_folder, options, message):
    with pytest.raises(TectumError, match=message):
        train(lines_folder, **options)
