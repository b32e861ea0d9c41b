import numpy as np

from tectum.events.training import landmarks


def test_the_papers_landmarks_are_the_20_highest_ratios_of_equation_11():
    matches = np.random.default_rng(0).integers(1, 5000, (1, 4, 200))
    own, others = matches[0, 1], matches[0].sum(axis=0) - matches[0, 1] + 1
    ratio = (own / own.sum() * own) / (others / others.sum() * others)
    found = np.flatnonzero(landmarks.paper_landmarks(matches)[0, 1])
    assert set(found) == set(np.argsort(-ratio)[:20])


def test_covering_landmarks_tell_the_object_from_the_clutter():
    inside = np.repeat([True, False], [10, 10])
    marks = np.array([0] * 5 + [1] * 3 + [2] * 2 + [0] * 9 + [3])[:, None]
    matches = landmarks.count_matches([landmarks.Seen(marks, 0, inside)], 1, 2, 4)
    assert matches[0].tolist() == [[5, 3, 2, 0], [0] * 4, [9, 0, 0, 1]]
    marked = landmarks.covering_landmarks(matches, 0.5)[0]
    assert marked.tolist() == [[False, True, True, False], [False] * 4]
