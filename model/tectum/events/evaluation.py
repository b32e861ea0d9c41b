"""Scoring a model on labelled recordings, with the very engine that `events run` uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tectum.events.answers import Answers
from tectum.events.data import samples
from tectum.events.data.boxes import EventBoxes
from tectum.events.data.dataset import Dataset
from tectum.events.data.detection_score import DetectionScore
from tectum.events.data.in_memory import ClassLabels, Data, dataset_of
from tectum.events.data.survey import are_long, survey
from tectum.events.engines import Model, cpu_engine, is_scene, model_of
from tectum.events.model import ENGINE, EventModel
from tectum.events.recording import Recording
from tectum.events.software import SoftwareModel
from tectum.events.stages.filters import Filters
from tectum.events.stages.histogram import Gains, bins_of
from tectum.files.model_file import ModelFile
from tectum.parallel import spread_many, workers
from tectum.progress import say

# A recording's samples, each as its first event and the one after its last. Empty if it is whole.
_Spans = list[tuple[int, int]]


@dataclass(frozen=True)
class EventEvaluation:
    """Each sample's true class, and what the model and its unquantised weights made of it."""

    classes: tuple[str, ...]
    true: np.ndarray
    answered: np.ndarray
    float_answered: np.ndarray | None
    detection: DetectionScore | None
    # For preset `scene`, where there are boxes: the video engine's scores.
    objects: dict[str, Any] | None = None

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.answered == self.true))

    @property
    def confusion(self) -> np.ndarray:
        """Samples by true class and answer."""
        count = len(self.classes)
        pairs = self.true * count + self.answered
        return np.bincount(pairs, minlength=count * count).reshape(count, count)

    def figures(self) -> dict[str, Any]:
        """`precision` and `recall` are the detector's. The classifier's are in `per_class`."""
        confusion, floats = self.confusion, self.float_answered
        totals = zip(confusion.diagonal(), confusion.sum(0), confusion.sum(1), strict=True)
        return {
            "accuracy": self.accuracy,
            "float_accuracy": None if floats is None else float(np.mean(floats == self.true)),
            "samples": len(self.true),
            **(self.detection.figures() if self.detection else {}),
            **(self.objects or {}),
            "classes": list(self.classes),
            "confusion": confusion.tolist(),
            "per_class": {
                name: {
                    "precision": float(right / answered) if answered else None,
                    "recall": float(right / true) if true else None,
                    "samples": int(true),
                }
                for name, (right, answered, true) in zip(self.classes, totals, strict=True)
            },
        }


def evaluate(
    model: str | Path | ModelFile,
    data: Data | Dataset,
    labels: ClassLabels | None = None,
    *,
    holdout: float | None = None,
    jobs: int | None = None,
    **reading: Any,
) -> EventEvaluation:
    """Score a model on `data`, which with `labels` and `reading` is as `train` takes it.

    A short recording is a sample, and so is each window of a long one or of its `holdout`.
    Where there are boxes, the same events run once more as one stream, to score the detector.
    """
    samples.check_holdout(holdout)
    file = ModelFile.of(model, ENGINE)
    loaded = model_of(file)
    held_out = (file.parameters["notes"] or {}).get("holdout", 1) or 0
    if holdout and holdout > held_out:
        say(f"The model was trained with no --holdout {holdout}, so it may have seen these events.")
    # Numbers index the model's classes, unless those are numbers themselves.
    is_named = not hasattr(data, "classes") and not all(map(str.isdecimal, file.classes))
    dataset = dataset_of(
        data, labels, "test", file.classes if is_named else None, known=file.classes, **reading
    )
    dataset = dataset.for_model(loaded.classes, loaded.params.sensor, loaded.files_sensor)
    boxes = dataset.boxes
    boxed = any(each is not None for each in boxes)
    with workers(jobs):
        lengths = survey(list(zip(dataset.recordings, boxes, strict=True)))
        spans = [
            _spans(length.events, is_long, holdout)
            for length, is_long in zip(lengths, are_long(lengths), strict=True)
        ]
        labelled = zip(dataset.recordings, dataset.labels.tolist(), boxes, spans, strict=True)
        results = spread_many(_score, [(loaded, boxed, *each) for each in labelled], "Evaluating")
    true, answered, floats = np.array([row for rows, *_ in results for row in rows]).T
    detection = sum((score for _, score, _ in results), DetectionScore()) if boxed else None
    objects = _object_scores([trial for *_, trial in results if trial])
    return EventEvaluation(
        loaded.classes, true, answered, None if floats[0] < 0 else floats, detection, objects
    )


def _object_scores(trials: Sequence[Any]) -> dict[str, Any] | None:
    if not any(len(trial.truth) for trial in trials):
        return None
    from tectum.video.scores.scoring import score

    scores = score(trials)
    return {key: scores[key] for key in ("nmotda", "nmotda_iou_50", "class_blind", "pd", "fppi")}


def _spans(events: int, is_long: bool, holdout: float | None) -> _Spans:
    if holdout:
        return samples.sample_spans(samples.holdout_start(events, holdout), events)
    return samples.sample_spans(0, events) if is_long else []


def _score(
    model: Model,
    boxed: bool,
    recording: Recording,
    label: int,
    boxes: EventBoxes | None,
    spans: _Spans,
) -> tuple[list[tuple[int, int, int]], DetectionScore, Any]:
    """Each sample's true class and its two answers, the detector's score, and `scene`'s trial."""
    if spans:
        runs = [_run(model, [events]) for events in samples.cut(recording, spans)]
    else:
        runs = [_run(model, recording.chunks())]
    rows = []
    for run in runs:
        true = samples.label_at(run.last_us, label, boxes, model.classes)
        rows.append((label if true is None else true, run.label, run.float_label))
    score, trial = DetectionScore(), None
    # A recording of an object without boxes says nothing of where that is.
    if boxes is not None or (boxed and label == samples.background_of(model.classes)):
        whole = _run(model, samples.between(recording, spans[0][0])) if spans else runs[0]
        score = DetectionScore.of(whole.reports, boxes, label, model.classes, is_scene(model))
        if boxes and is_scene(model) and model.stride:
            from tectum.events.scene.scoring import trial_of

            names, frame_us = model.classes, model.params.expiry_us
            trial = trial_of(whole.reports, boxes, names, names[label], frame_us)
    return rows, score, trial


class _Run(NamedTuple):
    """What a model makes of one stream from reset. Without float weights `float_label` is -1."""

    last_us: int
    label: int
    float_label: int
    reports: np.ndarray


def _run(model: Model, chunks: Iterable[np.ndarray]) -> _Run:
    engine = cpu_engine(model)
    floats = None
    if isinstance(model, EventModel) and model.float_weights is not None:
        floats = _FloatSvm(model, model.float_weights)
    reports = []
    for events in chunks:
        answers = engine(events)
        reports.append(answers.reports)
        if floats:
            floats.add(events, answers)
    if is_scene(model):
        reports.append(engine(model.last_tick(events["t_us"][-1])).reports)
    label = int(engine.scores.argmax())
    float_label = floats.label() if floats else label if isinstance(model, SoftwareModel) else -1
    return _Run(int(events["t_us"][-1]), label, float_label, np.concatenate(reports))


class _FloatSvm:
    """The exact engine's histogram, under the weights as they were before rounding."""

    def __init__(self, model: EventModel, weights: np.ndarray) -> None:
        self._params, self._weights = model.params, weights
        self._bias = model.bias if model.float_bias is None else model.float_bias
        self._filters = Filters(model.params, model.hot_pixels)
        self._restart()

    def _restart(self) -> None:
        self._gains = Gains(self._params)
        self._window = np.empty((2, 0, self._params.trees), np.uint32)

    def add(self, events: np.ndarray, answers: Answers) -> None:
        bins = bins_of(self._filters(events)[1], answers.words, self._params)
        if (forgotten := answers.forgotten) is not None:
            self._restart()
            bins = bins[forgotten:]
        longer = np.concatenate([self._window, [bins, self._gains(bins)]], axis=1)
        self._window = longer[:, -self._params.class_window :]

    def label(self) -> int:
        by_tree = zip(self._weights, self._window[0].T, self._window[1].T, strict=True)
        scores = sum(gains @ weights.take(bins, axis=0) for weights, bins, gains in by_tree)
        return int(np.argmax(scores + self._bias))
