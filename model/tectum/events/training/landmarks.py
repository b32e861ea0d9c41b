"""Learning which words mark each class's object (equation 11)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tectum.events.answers import Fate

PAPER_LANDMARKS = 20


class Seen(NamedTuple):
    """The kept events of a clip. `marks` is `word * planes + plane`, by event and tree."""

    marks: np.ndarray
    label: int
    inside: np.ndarray | None

    @classmethod
    def of(
        cls, fates: np.ndarray, marks: np.ndarray, label: int, inside: np.ndarray | None
    ) -> Seen:
        return cls(marks, label, None if inside is None else inside[fates == Fate.KEPT])


def count_matches(seen: Iterable[Seen], trees: int, classes: int, marks: int) -> np.ndarray:
    """By tree, class and mark. One more class holds the clutter: what lies in no box."""
    matches = np.zeros((trees, classes + 1, marks), np.int64)
    for own, label, inside in seen:
        rows = label if inside is None else np.where(inside, label, classes)
        for tree in range(trees):
            np.add.at(matches[tree].reshape(-1), rows * marks + own[:, tree].astype(np.intp), 1)
    return matches


def paper_landmarks(matches: np.ndarray) -> np.ndarray:
    """Each class's 20 words with the highest ratio against all other events.

    Equation 11 is the square of this ratio times a constant, and so ranks words alike.
    """
    own = matches[:, :-1]
    ratios = own / (matches.sum(axis=1, keepdims=True) - own + 1)
    ranks = np.argsort(np.argsort(-ratios, kind="stable"))
    return (ranks < PAPER_LANDMARKS) & (own > 0)


def covering_landmarks(matches: np.ndarray, share: float) -> np.ndarray:
    """Each class's best marks, as many as `share` of its events need.

    The SVM has named the class by then, so they need only tell it from the clutter. Where no
    clutter is known, the other classes stand in for it.
    """
    own, clutter = matches[:, :-1], matches[:, -1:]
    others = clutter if clutter.any() else matches.sum(axis=1, keepdims=True) - own
    # A mark that was hardly seen must not lead by luck.
    prior = others.mean(axis=-1, keepdims=True) / 20 + 1
    order = np.argsort(-own / (others + prior), kind="stable")
    ranked = np.take_along_axis(own, order, axis=-1)
    needed = ranked.cumsum(axis=-1) - ranked < share * own.sum(axis=-1, keepdims=True)
    return np.take_along_axis(needed, np.argsort(order), axis=-1)
