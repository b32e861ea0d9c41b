import numpy as np

from tectum.events.data.boxes import EventBoxes
from tectum.events.evaluation import evaluate
from tectum.events.simulator import Flight
from tectum.events.stream import make_events
from tectum.events.training import train


def scene(label, seed, events=24_000):
    """Long upright lines, and perhaps a small patch of level lines that holds a fifth of events."""
    random = np.random.default_rng([seed, label == "cup"])
    x, y = random.choice(random.integers(0, 96, 14), events), random.integers(0, 96, events)
    box = np.zeros(4)
    if label == "cup":
        box[:] = *random.choice([4, 72], 2), 20, 20
        own = random.random(events) < 0.2
        x[own] = box[0] + random.integers(0, 20, own.sum())
        y[own] = box[1] + 6 * random.integers(0, 4, own.sum())
    made = make_events(10 * np.arange(events), x, y, random.integers(0, 2, events))
    return Flight(made, EventBoxes(np.zeros(1, int), box[None], np.array([label])))


def test_boxes_teach_it_to_find_a_small_object_in_clutter_and_nothing_without_it(tmp_path):
    for half, seeds in ("train", range(9)), ("test", range(50, 54)):
        for label in "background", "cup":
            for seed in seeds:
                scene(label, seed).save(tmp_path / half / label / f"{seed}.npy")
    settings = {"trees": 2, "depth": 7, "variations": ("erase", "mirror"), "cells": (1, 1)}
    settings |= {"refractory_us": 0, "neighbour_us": 0, "subsample": 1, "count_window": 5000}
    model = train(tmp_path, settings=settings)
    figures = evaluate(model, tmp_path).figures()
    assert figures["precision"] == figures["recall"] == 1 and figures["box_overlap"] > 0.5
    assert model.parameters["params"]["expiry_us"] > 0
