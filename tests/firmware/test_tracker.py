import numpy as np

from tectum_firmware.scene.decoding import Candidates
from tectum_firmware.scene.tracker import LOOK_VALUES, Tracker, Tracking


def people(*xs, score=0.9):
    centres = np.array([[x, 50.0] for x in xs]).reshape(-1, 2)
    return Candidates(centres, np.tile([20.0, 60], (len(xs), 1)), np.full((len(xs), 1), score))


def test_tracks_cross_outlast_a_miss_and_keep_their_class():
    tracker, seen = Tracker(2, Tracking()), []
    for frame in range(12):
        centres = np.array([[10 + 8.0 * frame, 50], [100 - 8.0 * frame, 54], [50, 150]])
        scores = np.array([[0.9, 0.1], [0.1, 0.9], [0.2, 0.1]])
        scores[0] = (0.3, 0.6) if frame == 9 else scores[0]
        here = [0, 2] if frame == 3 else [0, 1, 2]
        found = Candidates(centres[here], np.full((len(here), 2), 20.0), scores[here])
        seen.append(sorted((x.track, x.label, x.centre[1]) for x in tracker(found, 0.5)))
    assert seen.pop(3) == [(1, 0, 50)]
    assert seen == [[(1, 0, 50), (2, 1, 54)]] * 11


def test_a_walker_keeps_its_number_behind_a_wall_but_not_for_ever():
    tracker, numbers = Tracker(1, Tracking.of_video(10)), []
    for frame in range(120):
        is_hidden = 20 <= frame < 35 or 50 <= frame < 100
        numbers += [each.track for each in tracker(people(*[5 * frame] * (not is_hidden)), 0.5)]
    assert numbers == sorted(numbers) and numbers.count(1) > 30 and set(numbers) == {1, 2}


def test_two_who_meet_and_turn_back_are_told_by_their_looks():
    def left_one(looks):
        tracker = Tracker(1, Tracking.of_video(10))
        for frame in range(21):
            gap = 1 + 4 * abs(frame - 10)
            sighted = tracker(people(100 - gap, 100 + gap), 0.5, looks)
        return min(sighted, key=lambda each: each.centre[0]).track

    assert (left_one(np.array([[40.0], [200]]).repeat(LOOK_VALUES, 1)), left_one(None)) == (1, 2)


def test_a_flicker_takes_no_number():
    tracker = Tracker(1, Tracking.of_video(30))
    frames = [people(), people(10, score=0.6), *[people(300)] * 3]
    assert [[x.track for x in tracker(each, 0.5)] for each in frames][1::3] == [[], [1]]
