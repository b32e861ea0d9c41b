from itertools import combinations

import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.events.recording import recording_of
from tectum.events.stream import Sensor, make_events
from tectum.events.training.corpus import Corpus, Take
from tectum.events.training.variations import with_copies

SENSOR = Sensor(32, 32)


def numbered(events, label):
    return Take(recording_of(make_events(np.arange(events), 1, 2, 1)), label)


def test_clips_of_a_stream_never_cross_into_another_fold_or_the_holdout():
    corpus = Corpus.of("ab", SENSOR, [numbered(100_000, 0), numbered(60_000, 1)], holdout=0.2)
    for label, usable in (0, 80_000), (1, 48_000):
        seen = [set(), set(), set()]
        for clip in corpus:
            if clip.label == label:
                seen[clip.fold].update(clip.events["t_us"].tolist())
        assert all(seen) and max(map(max, seen)) == usable - 1
        assert not any(one & other for one, other in combinations(seen, 2))


def test_a_class_with_two_recordings_is_validated_across_them():
    twice = Corpus.of("ab", SENSOR, [numbered(50_000, i // 2) for i in range(4)])
    assert [{span[2] for span in take.spans} for take in twice.takes] == [{1}, {2}] * 2
    assert twice.has_recordings_to_spare
    once = Corpus.of("ab", SENSOR, [numbered(50_000, i // 2) for i in range(3)])
    assert not once.has_recordings_to_spare


def test_short_recordings_are_whole_samples_in_folds_of_neighbours():
    corpus = Corpus.of("ab", SENSOR, [numbered(500 + i, i // 18) for i in range(36)])
    assert [len(clip.events) for clip in corpus] == list(range(500, 536))
    assert [clip.fold for clip in corpus] == [0, 0, 1, 1, 2, 2] * 6


def test_thinning_keeps_a_rare_class_in_every_fold():
    corpus = Corpus.of("ab", SENSOR, [numbered(50, int(i >= 300)) for i in range(303)]).thinned(0.1)
    assert [clip.fold for clip in corpus if clip.label] == [0, 1, 2]
    assert 33 <= corpus.clips <= 36


def test_one_class_is_refused_with_the_remedy():
    with pytest.raises(TectumError, match="folder named background"):
        Corpus.of(["cup"], SENSOR, [numbered(50, 0)])


def test_copies_take_every_combination_and_keep_what_is_boxed(lines):
    (events, *_), _, _ = lines([0])
    clip = next(iter(Corpus.of("ab", SENSOR, [Take(recording_of(events), 0), numbered(5, 1)])))
    clip = clip._replace(inside=events["y"] < 16)
    _, *copies = with_copies(clip, ("mirror", "reverse"), 3, np.random.default_rng(0), SENSOR)
    x, p = events["x"], events["p"]
    expected = [(31 - x, p), (x[::-1], 1 - p[::-1]), (31 - x[::-1], 1 - p[::-1])]
    made = {(copy.events["x"].tobytes(), copy.events["p"].tobytes()) for copy in copies}
    assert made == {(x.tobytes(), p.tobytes()) for x, p in expected}
    for copy in copies:
        assert np.array_equal(copy.inside, copy.events["y"] < 16)
        assert (np.diff(copy.events["t_us"]) >= 0).all()
