import numpy as np

from tectum.events.simulator import FOCAL_PX, Camera, Pose, Scene, fly


def test_a_flight_repeats_for_its_seed_and_is_in_time_order():
    flight = fly("drone", 3, 0.03)
    assert np.array_equal(flight.events, fly("drone", 3, 0.03).events)
    assert not np.array_equal(flight.boxes.xywh, fly("drone", 4, 0.03).boxes.xywh)
    assert (np.diff(flight.events["t_us"]) >= 0).all()


def test_the_box_follows_the_pinhole_and_holds_the_objects_events():
    scene = Scene("landing_pad", 0)
    scene.ground[:] = 0.5
    camera = Camera(scene, Pose(-1.0, 0.5, 4.0))
    events = camera.move_to(Pose(-0.98, 0.5, 4.0), 2000)
    x, y, w, h = camera.box()
    expected = 120 + 0.98 * FOCAL_PX / 4, 90 - 0.5 * FOCAL_PX / 4
    assert np.allclose((x + w / 2, y + h / 2), expected, atol=1.5)
    inside = (abs(events["x"] - (x + w / 2)) < w / 2 + 2) & (
        abs(events["y"] - (y + h / 2)) < h / 2 + 2
    )
    assert inside.mean() > 0.95
    # The dark pad moves left, so its left edge darkens pixels.
    assert events["p"][inside & (events["x"] < x + 2)].mean() < 0.1
    assert Camera(scene, Pose(4, 0, 4)).box() is None


def test_a_still_camera_gives_only_noise():
    pose = Pose(0, 0, 4)
    still = Camera(Scene("drone", 0), pose).move_to(pose, 20_000)
    moving = Camera(Scene("drone", 0), pose).move_to(pose._replace(x_m=0.04), 20_000)
    assert 0 < len(still) < len(moving) / 20
