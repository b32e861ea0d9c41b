import numpy as np

from tectum.events.stream import Sensor, make_events
from tectum.events.training.corpus import EventClip
from tectum.events.training.variations import VIEWS, another_view

SENSOR = Sensor(200, 100)


def views(names, count=60):
    """Of a level bar of ON events, 40 pixels long."""
    steps, random = np.arange(4000), np.random.default_rng(0)
    clip = EventClip(make_events(steps, 80 + steps % 40, 50, 1), 0, 0, None, np.ones(4000, bool))
    return [another_view(clip, names, SENSOR, random) for _ in range(count)]


def test_sizes_run_from_under_a_half_to_well_over_the_recordings():
    lengths = [np.ptp(view.events["x"]) / 40 for view in views(["scale"])]
    assert min(lengths) < 0.5 and max(lengths) > 1.5


def test_it_is_turned_both_ways():
    slopes = [np.polyfit(view.events["x"], view.events["y"], 1)[0] for view in views(["turn"])]
    assert min(slopes) < -0.25 and max(slopes) > 0.25


def test_noise_lies_in_no_box_and_the_object_stays_in_its_own():
    noisy = min(views(["noise"]), key=lambda view: view.inside.sum())
    assert set(noisy.events["y"][noisy.inside]) == {50}
    assert np.ptp(noisy.events["y"][~noisy.inside]) > 90


def test_a_view_keeps_the_clips_times():
    assert all(np.array_equal(view.events["t_us"], np.arange(4000)) for view in views(VIEWS))
