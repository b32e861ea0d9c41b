"""The exact model beside a slow one that follows the written arithmetic word for word."""

from collections import Counter, deque
from dataclasses import replace
from math import sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tectum.events.answers import Fate
from tectum.events.exact import ExactEngine
from tectum.events.fpga.authors import import_roms
from tectum.events.fpga.layouts import pack_results
from tectum.events.fpga.patterns import busy_stream
from tectum.events.params import EventParams
from tectum.events.stages.filters import Filters
from tectum.events.stages.heat_map import Place, locate
from tectum.events.stages.histogram import Gains, bins_of, last_histogram
from tectum.events.stages.kd_tree import NODE
from tectum.events.stream import TICK, Sensor, make_events
from tectum_sim.cases.random_model import random_model

PAPER = EventParams(
    Sensor(45, 34), 4, count_window=150, depth=5, words=30, class_window=200, detect_window=130
)


def as_written(model, events):
    """Words, classes and places, with unbounded integers and Algorithm 2's own FIFO."""
    params = model.params
    passed, cells, words = {}, deque(), deque()
    counts, scores = Counter(), [int(bias) for bias in model.bias]
    heat, threshold, fifo = Counter(), 0, []
    answers, places = [], []
    for t, x, y, p in events.tolist():
        if p == TICK or x >= params.sensor.width or y >= params.sensor.height:
            continue
        if (x, y) in passed and 0 <= t - passed[x, y] <= params.refractory_us:
            continue
        passed[x, y] = t
        around = [(x + dx, y + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]
        if not any(0 <= t - passed[at] < params.neighbour_us for at in around if at in passed):
            continue

        if len(cells) == params.count_window:
            counts[cells.popleft()] -= 1
        cells.append((x >> 1, y >> 1))
        counts[cells[-1]] += 1
        node = int(model.trees[0][0])
        while not node >> 48:
            dx, dy = ((node >> shift & 7 ^ 4) - 4 for shift in (3, 0))
            goes_left = counts[(x >> 1) + dx, (y >> 1) + dy] <= node >> 6 & 63
            node = int(model.trees[0][(node >> (36 if goes_left else 24) & 0xFFF) - 1])
        word = node >> 12 & 0xFFF

        words.append(word)
        leaving = words.popleft() if len(words) > params.class_window else None
        for k in range(params.classes):
            scores[k] += int(model.weights[0, word, k])
            scores[k] -= 0 if leaving is None else int(model.weights[0, leaving, k])
        label = scores.index(max(scores))
        answers.append((word, label))

        if model.landmarks[0, label, word, 0]:
            heat[x, y] += 1
            if heat[x, y] > threshold:
                threshold, fifo = threshold + 1, []
            if heat[x, y] == threshold:
                fifo.append((x, y))
        if len(answers) % params.detect_window == 0:
            places.append(tuple(sum(axis) // len(fifo) for axis in zip(*fifo, strict=True)))
            heat, threshold, fifo = Counter(), 0, []
    return answers, places, scores


@pytest.mark.parametrize("classes", [4, 37])
@pytest.mark.parametrize("seed", range(4))
def test_it_is_the_written_arithmetic(seed, classes):
    model = random_model(replace(PAPER, classes=classes, weight_bits=(8, 16, 48, 2)[seed]), seed)
    events = busy_stream(PAPER, 6000, seed)
    engine = ExactEngine(model)
    answers = engine(events)
    expected, places, scores = as_written(model, events)
    assert list(zip(answers.words[:, 0], answers.labels, strict=True)) == expected
    assert [(r["x"], r["y"]) if r["found"] else () for r in answers.reports] == places
    assert len(places) > 5
    assert engine.scores.tolist() == scores


def test_the_authors_vectors(data):
    vectors = np.loadtxt(data / "reference/vectors.csv.gz", int, delimiter=",", skiprows=1)
    answers = ExactEngine(import_roms(data / "reference"))(make_events(*vectors.T[:4]))
    assert len(vectors) == 60_000
    assert np.array_equal(answers.words[:, 0], vectors[:, 4])
    assert np.array_equal(answers.labels, vectors[:, 5])


EXTENDED = replace(
    PAPER,
    hot_pixel_mask=True,
    polarity=True,
    trees=2,
    cells=(3, 2),
    square_root=True,
    detector="box",
    heat_cell=16,
    expiry_us=200_000,
)


@given(st.lists(st.integers(0, 3000), max_size=12))
def test_chunks_do_not_matter(cuts):
    model, events = random_model(EXTENDED), busy_stream(EXTENDED, 3000)
    whole, engine = ExactEngine(model, check=True)(events), ExactEngine(model, check=True)
    parts = [engine(chunk) for chunk in np.split(events, sorted(cuts))]
    assert np.array_equal(np.concatenate([pack_results(p) for p in parts]), pack_results(whole))
    assert np.concatenate([part.reports for part in parts]).tolist() == whole.reports.tolist()


def test_scores_are_the_weights_times_the_last_histogram():
    model, events = random_model(replace(EXTENDED, expiry_us=0)), busy_stream(EXTENDED, 3000)
    engine = ExactEngine(model)
    kept = Filters(EXTENDED, model.hot_pixels)(events)[1]
    histogram = last_histogram(bins_of(kept, engine(events).words, EXTENDED), EXTENDED)
    assert np.array_equal(engine.scores, model.bias + np.tensordot(histogram, model.weights, 2))


def test_gains_add_up_to_the_square_root():
    gains = Gains(EXTENDED)(np.zeros((2 * EXTENDED.class_window, 2), np.uint32))[:, 0]
    assert gains[:50].sum() == round(255 * sqrt(50))
    assert gains[77 : 77 + EXTENDED.class_window].sum() == round(255 * sqrt(EXTENDED.class_window))


def fates(params, *rows):
    t_us, x, y = np.array(rows).T
    return Filters(params)(make_events(t_us, x, y, 1))[0].tolist()


def test_the_filters_limits_are_strict():
    kept, filtered = Fate.KEPT, Fate.FILTERED
    refractory, neighbour = replace(PAPER, neighbour_us=0), replace(PAPER, refractory_us=0)
    assert fates(refractory, (0, 5, 5), (1000, 5, 5), (1001, 5, 5)) == [kept, filtered, kept]
    assert fates(neighbour, (0, 5, 5), (4999, 6, 6), (9999, 7, 7)) == [filtered, kept, filtered]


def test_a_silence_of_many_minutes_is_not_mistaken_for_none():
    later_us = 1 << 30
    assert fates(PAPER, (0, 5, 5), (later_us, 6, 5), (later_us + 1, 5, 5))[1:] == [1, Fate.KEPT]


def test_events_off_the_sensor_touch_no_pixel():
    rows = (0, 45, 3), (1, 0, 4), (2, 9, 33_014), (3, 9, 33_014 % 32), (4, 44, 3)
    assert fates(PAPER, *rows) == [Fate.DROPPED, 1, Fate.DROPPED, 1, Fate.FILTERED]


def test_the_box_ignores_a_far_cluster_and_thin_clutter():
    params = replace(EXTENDED, heat_cell=4, radius=2, min_mass=10, detect_window=400)
    y, x = np.mgrid[8:16, 12:24].reshape(2, -1)
    x, y = np.append(x, [42] * 30 + [7, 25]), np.append(y, [30] * 30 + [6, 17])
    assert locate(x, y, params) == Place(18, 12, (12, 8, 24, 16))
    assert locate(x, y, replace(params, min_mass=97)) is None


@pytest.mark.parametrize("jump_us", [2_000_000, -2_000_000, 40 * 60 * 10**6])
def test_after_an_expiry_the_engine_answers_as_it_does_from_reset(jump_us):
    params = replace(EXTENDED, refractory_us=0, neighbour_us=0, hot_pixel_mask=False)
    model, (x, y) = random_model(params), np.random.default_rng(0).normal(15, 3, (2, 500))
    events = make_events(np.arange(500) + np.repeat([0, jump_us], [200, 300]), x, y, 1)
    answers, alone = (ExactEngine(model, check=True)(part) for part in (events, events[200:]))
    expiry = answers.reports[1]
    assert (expiry["t_us"], expiry["found"], expiry["expired"]) == (jump_us + 200, False, True)
    assert answers.reports[2:].tolist() == alone.reports.tolist() and alone.reports["found"].all()
    assert pack_results(answers)[201:].tolist() == pack_results(alone)[1:].tolist()


def test_answers_still_expire_after_a_wild_time():
    params = replace(EXTENDED, refractory_us=0, neighbour_us=0, hot_pixel_mask=False)
    events = make_events(np.append(np.arange(400), 300_000), 9, 9, 1)
    events["t_us"][129] = 10**9
    assert ExactEngine(random_model(params))(events).reports[-1][["t_us", "expired"]].item() == (
        300_000,
        True,
    )


def test_the_node_is_the_authors_49_bits():
    assert NODE.describe() == {
        "leaf": [48, 1],
        "left": [36, 12],
        "right": [24, 12],
        "word": [12, 12],
        "threshold": [6, 6],
        "dx": [3, 3],
        "dy": [0, 3],
    }
