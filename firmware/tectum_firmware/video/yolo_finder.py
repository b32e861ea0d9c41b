"""A user's own YOLO on video: letter-boxing, decoding and suppression."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tectum_firmware.overlap import ious, survivors
from tectum_firmware.scene.decoding import Candidates
from tectum_firmware.tail.interface import Interface
from tectum_firmware.video.pictures import Picture
from tectum_firmware.video.scene_finder import Classify

# The grey beside a letter-boxed picture, and the overlap of two boxes of one object, as in YOLO.
_GREY, _SAME_OBJECT = 114, 0.45
_FAINTEST, _MOST_BOXES = 0.05, 1000


class YoloFinder:
    """`head` is `WholeFrameModel.head`. Its "yolo" says how to read the network's `output`.

    That has a row for each box, or a column if it `is_transposed`: the centre and the size in units
    of so many pixels, a score for any object if it `has_objectness`, and one for each class.
    """

    def __init__(self, head: Mapping[str, Any], interface: Interface, classify: Classify) -> None:
        self._head, self._interface, self._classify = head, interface, classify
        self._way_in = interface.description["input"]

    def working_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return _fitted(size, self._way_in["map"])

    def __call__(self, picture: Picture) -> Candidates:
        form, working = self._head["yolo"], self.working_size(picture.size)
        inputs = letter_boxed(picture, self._way_in["map"], self._way_in["channels_last"])
        outputs = self._interface.run(inputs, self._head["codings"], self._classify)
        table = outputs[form["output"]][0]
        centres, sizes, scores = decoded(table.T if form["is_transposed"] else table, form)
        found = Candidates(centres - _corner(working, self._way_in["map"]), sizes, scores)
        return found.within(*picture.size, np.divide(picture.size, working))


def letter_boxed(picture: Picture, shape: tuple[int, ...], channels_last: bool) -> np.ndarray:
    """RGB from 0 to 1, for an input of (height, width, 3). The picture lies in its middle."""
    width, height = _fitted(picture.size, shape)
    (x, y), colours = _corner((width, height), shape), np.full(shape, _GREY, np.uint8)
    colours[y : y + height, x : x + width] = picture.rgb(width, height)
    return (colours if channels_last else colours.transpose(2, 0, 1)) * np.float32(1 / 255)


def decoded(rows: np.ndarray, form: Mapping[str, Any]) -> Candidates:
    """The best box of each object, in the input's pixels."""
    if form["has_objectness"]:
        rows = rows[rows[:, 4] > _FAINTEST]
    scores = rows[:, 5:] * rows[:, 4:5] if form["has_objectness"] else rows[:, 4:]
    best = scores.max(axis=1)
    chosen = np.flatnonzero(best > _FAINTEST)
    chosen = chosen[np.argsort(-best[chosen], kind="stable")[:_MOST_BOXES]]
    places, labels = rows[chosen, :4] * np.tile(form["unit"], 2), scores[chosen].argmax(axis=1)
    # Its classes don't exclude each other, so that the others' scores would only add up to noise.
    only_best = np.where(labels[:, None] == np.arange(scores.shape[1]), scores[chosen], 0)
    found = Candidates(places[:, :2], places[:, 2:], only_best)
    overlaps = ious(found.boxes, found.boxes)
    kept = survivors(overlaps > np.where(labels[:, None] == labels, _SAME_OBJECT, 0.8))
    return Candidates(*(each[kept] for each in found))


def _fitted(size: tuple[int, int], shape: tuple[int, ...]) -> tuple[int, int]:
    scale = min(shape[1] / size[0], shape[0] / size[1])
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _corner(size: tuple[int, int], shape: tuple[int, ...]) -> tuple[int, int]:
    return (shape[1] - size[0]) // 2, (shape[0] - size[1]) // 2
