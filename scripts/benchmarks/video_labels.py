"""Campus with no labels: a teacher boxes the training clip, and `scene` learns from that."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, data_folder, tectum, work_folder
from tectum.video.classify.linking import unlinked
from tectum.video.data.dataset import find_clips
from tectum.video.data.labels import Boxes
from tectum.video.labelling.labeller import DEFAULT_TEACHER
from tectum.video.labelling.teacher import Teacher
from tectum.video.labelling.tiles import look
from tectum.video.model import VideoModel
from tectum.video.outputs.box_rows import as_boxes
from tectum.video.recogniser import Recogniser
from tectum.video.scores.scoring import Trial, score

# The teacher is slow, so that it is scored on every so-manyth frame, at its best threshold.
_TEACHERS_STEP, _THRESHOLDS = 8, (0.5, 0.7, 0.8, 0.9, 0.95, 0.98)


def measure() -> Iterator[Figure]:
    train, test = (data_folder() / f"video/fixed/{part}/campus" for part in ("train", "test"))
    folder, path = work_folder() / "campus-labelled", work_folder() / "campus-student.tectum"
    labelling = tectum("video", "label", train / "video.mp4", "-o", folder, "--classes", "person")
    training = tectum("video", "train", folder, "-o", path, "--preset", "scene")
    for name, run in ("labelling", labelling), ("training", training):
        yield from run.costs(name)
    yield from compared(path, test)


def compared(path: Path, test: Path) -> Iterator[Figure]:
    (clip,), model = find_clips(test), VideoModel.load(path)
    images = [frame.image for frame in clip.frames]
    shown = np.arange(0, len(images), _TEACHERS_STEP)
    teacher, recognise = Teacher(DEFAULT_TEACHER, model.classes), Recogniser(model)
    teacher(images[0])
    recognise.warm_up()

    start_s = time.process_time()
    taught = [
        as_boxes(at, unlinked(look(teacher, images[at], 1)), model.classes) for at in shown.tolist()
    ]
    teacher_s, start_s = (time.process_time() - start_s) / len(shown), time.process_time()
    seen = enumerate(recognise(images, clip.frames.fps))
    learnt = Boxes.concatenate([as_boxes(at, objects, model.classes) for at, (_, objects) in seen])
    student_s = (time.process_time() - start_s) / len(images)

    def nmotda(found: Boxes, threshold: float, frames: np.ndarray) -> float:
        truth, found = (each[np.isin(each.frame, frames)] for each in (clip.boxes, found))
        return score([Trial(truth, found, len(frames)).above(threshold)])["nmotda_iou_50"]

    best = max(nmotda(Boxes.concatenate(taught), least, shown) for least in _THRESHOLDS)
    own = model.settings.threshold
    yield Figure("teacher: NMOTDA at 0.5", best, "")
    yield Figure("student, on the same frames", nmotda(learnt, own, shown), "")
    yield Figure("student, on all frames", nmotda(learnt, own, np.arange(len(images))), "")
    yield Figure("teacher: CPU time a frame", 1e3 * teacher_s, "ms")
    yield Figure("student: CPU time a frame", 1e3 * student_s, "ms")
