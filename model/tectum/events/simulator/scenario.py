"""The paper's scenario, simulated: a model of its four classes, and a picture of it at work."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from tectum.events.answers import Answers
from tectum.events.data.detection_score import DetectionScore
from tectum.events.outputs import drawing
from tectum.events.simulator.camera import SENSOR
from tectum.events.simulator.flight import HIGH_M, LOW_M, Flight, fly
from tectum.events.simulator.scene import CLASSES, STRANGER
from tectum.events.training import train_arrays
from tectum.events.training.presets import EVERY_BOARD
from tectum.files.model_file import ModelFile
from tectum.files.output import atomic_file
from tectum.progress import track

_SCENES_A_CLASS = 40
_FLIGHT_S = 0.2
# All that shapes the hardware is pinned, and small, so that the ULX3S routes it quickly.
_SETTINGS = {
    "downscale": 1,
    "hot_pixel_mask": True,
    "refractory_us": 0,
    "neighbour_us": 0,
    "subsample": 4,
    "count_window": 2_500,
    "count_bits": 2,
    "polarity": True,
    "trees": 1,
    "depth": 10,
    "cells": (1, 1),
    "class_window": 10_000,
    "square_root": True,
    "detect_window": 5_000,
    "heat_cell": 8,
    "variations": ("flip", "invert", "mirror", "reverse"),
    "svm_cost": 8.0,
}
_PANEL_PX = 300

Runs = Sequence[tuple[Flight, Answers]]


def train_on_flights() -> ModelFile:
    """Preset `default` on short flights over many scenes, from 1.3 to 5 m high."""
    plans = [(label, seed) for label in CLASSES for seed in range(_SCENES_A_CLASS)]
    flights = [
        fly(label, seed, _FLIGHT_S, LOW_M if seed % 3 == 2 else HIGH_M)
        for label, seed in track(plans, "Simulating flights", len(plans))
    ]
    return train_arrays(
        [flight.events for flight in flights],
        [CLASSES.index(label) for label, _ in plans],
        CLASSES,
        sensor=SENSOR,
        boxes=[flight.boxes for flight in flights],
        board=EVERY_BOARD,
        settings=_SETTINGS,
    )


def score_flights(runs: Runs) -> DetectionScore:
    scores = (
        DetectionScore.of(answers.reports, boxes, CLASSES.index(boxes.label[0]), CLASSES)
        for (_, boxes), answers in runs
    )
    return sum(scores, DetectionScore())


def one_after_another(runs: Runs) -> Iterator[tuple[np.ndarray, Answers]]:
    """The runs on one time line."""
    start_us = 0
    for flight, answers in runs:
        events = flight.events.copy()
        events["t_us"] += start_us
        start_us = events["t_us"][-1]
        yield events, answers


def _typical(snapshots: Sequence[drawing.Snapshot], flight: Flight) -> drawing.Snapshot:
    """The frame whose box has the median overlap with the true one, or else the middle one."""
    if flight.boxes.label[0] == STRANGER:
        return snapshots[len(snapshots) // 2]
    label = CLASSES.index(flight.boxes.label[0])
    scored = [
        (
            DetectionScore.of(np.array([snapshot.report]), flight.boxes, label, CLASSES).overlap,
            index,
        )
        for index, snapshot in enumerate(snapshots[:-1])
        if snapshot.report is not None
    ]
    return snapshots[sorted(scored)[len(scored) // 2][1]]


def write_picture(path: Path, runs: Runs) -> None:
    """A frame of each run: its events above its heat map, and a line that says what this is."""
    columns = []
    for flight, answers in runs:
        snapshot = _typical(list(drawing.snapshots([(flight.events, answers)])), flight)
        scene, heat = drawing.draw(snapshot, CLASSES, SENSOR, _PANEL_PX)
        true_box = flight.boxes.at(snapshot.events["t_us"][-1:])[0]
        if not np.isnan(true_box).any():
            drawing.outline(scene, true_box, SENSOR)
        columns.append(np.pad(np.vstack([scene, heat]), ((0, 0), (2, 2), (0, 0))))
    note = "Simulated 240x180 camera, unseen scenes, median frames."
    note += " Green: the RTL's answer. Yellow: the true box."
    note += f" On the right is a {STRANGER}, which the model has never seen."
    with atomic_file(path) as temporary:
        temporary.write_bytes(cv2.imencode(".png", drawing.captioned(np.hstack(columns), note))[1])
