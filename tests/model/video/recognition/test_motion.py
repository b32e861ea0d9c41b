import cv2
import numpy as np
import pytest

from tectum.video.attention.blobs import blob_parts, find_blobs
from tectum.video.attention.codebook import Codebook
from tectum.video.attention.detector import VideoDetector, attend
from tectum.video.attention.differences import moving_pixels
from tectum.video.attention.motion import MotionPathway
from tectum.video.attention.retina import LightAdaptation
from tectum.video.settings import DetectorSettings, Viewing
from tectum_firmware.overlap import ious

RED = (0, 0, 230)


def with_box(image, x, y=50):
    return cv2.rectangle(image.copy(), (x, y, 10, 16), RED, cv2.FILLED)


def panned(image, pixels):
    shift = np.array([[1, 0, pixels], [0, 1, 0]], float)
    return cv2.warpAffine(image, shift, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def moments(images, **viewing):
    pathway = MotionPathway(10, Viewing(**viewing))
    return [m for n, image in enumerate(images) for m in pathway.push(image, n)] + pathway.flush()


def test_codebook_starts_with_an_object_in_view_and_leaves_no_ghost(ground):
    codebook = Codebook(fps=10)
    for frame in range(30):
        foreground = codebook(with_box(ground, 4 * frame))
    assert cv2.boundingRect(foreground) == (116, 50, 10, 16)


def test_codebook_follows_a_slow_dusk_and_overlooks_a_light_shadow(ground):
    codebook = Codebook(fps=10)
    for light in np.linspace(1, 0.2, 400).clip(0.4):
        assert not codebook((ground * light).astype(np.uint8)).any()
    shaded = (ground * light).astype(np.uint8)
    shaded[:30] = shaded[:30] * 0.85
    assert not codebook(shaded).any()
    assert codebook(with_box(shaded, 20)).sum() == 160


@pytest.mark.parametrize(("period", "absorbed"), [(2, True), (12, False)])
def test_codebook_absorbs_what_recurs_within_the_negative_run_length(ground, period, absorbed):
    codebook, scene = Codebook(fps=2), ground[40:70, :30].copy()
    for _ in range(100):
        codebook(scene)
    for frame in range(481):
        foreground = codebook(with_box(scene, 5, 5) if frame % period == 0 else scene)
    assert foreground.sum() == (0 if absorbed else 160)


def test_codebook_restarts_after_a_cut(ground):
    codebook = Codebook(fps=10)
    for image in [ground] * 20 + [ground // 4] * 8:
        assert not codebook(image).any()
    assert codebook(with_box(ground // 4, 20)).any()


def test_light_adaptation_cancels_a_jump_of_exposure(ground):
    adapt = LightAdaptation()
    assert np.abs(adapt(ground).astype(int) - adapt(ground // 2)).max() <= 4


@pytest.mark.parametrize("viewing", [{}, {"features": "sift"}, {"look_ahead_s": 0}])
def test_only_the_object_moves_before_a_panning_camera(ground, viewing):
    images = [panned(with_box(ground, 10 + 6 * n), 2 * n) for n in range(12)]
    answers = moments(images, **viewing)
    assert [answer.cargo for answer in answers] == list(range(12))
    assert all(answer.camera_moves for answer in answers["look_ahead_s" in viewing :])
    x, y, w, h = cv2.boundingRect(answers[6].foreground)
    assert np.abs(np.array([x, y, x + w, y + h]) - (58, 50, 68, 66)).max() <= 4


@pytest.mark.parametrize(("speed", "moves"), [(0, False), (0.1, True)])
def test_auto_tells_a_slow_drift_from_a_fixed_camera(ground, speed, moves):
    images = [panned(with_box(ground, 5 * n), speed * n) for n in range(25)]
    assert moments(images)[-1].camera_moves == moves


def test_auto_is_not_fooled_by_traffic_that_fills_most_of_the_view(ground):
    ground = np.tile(ground, (2, 2, 1))
    images = [ground.copy() for _ in range(25)]
    for frame, image in enumerate(images):
        image[40:-40] = np.roll(ground[40:-40], 2 * frame, axis=1)
    assert not moments(images)[-1].camera_moves


def test_a_slow_car_of_12_pixels_under_a_drone_gets_a_candidate(ground):
    land = cv2.GaussianBlur(cv2.resize(ground, (1280, 720)), (0, 0), 2)
    cars = [(600 + frame, 300, 12, 8) for frame in range(12)]
    images = [
        panned(cv2.rectangle(land.copy(), car, (250,) * 3, -1), 3 * n) for n, car in enumerate(cars)
    ]
    detector = VideoDetector(DetectorSettings(min_size=0.05), Viewing(pathways=("motion",)), 10)
    for frame, attention in list(enumerate(attend(detector, images)))[3:-3]:
        assert ious(np.array([[600 + 4 * frame, 300, 12, 8]]), attention.candidates).max() > 0.2


def test_a_failed_registration_marks_nothing(ground):
    unrelated = np.random.default_rng(1).integers(0, 256, (8, 30, 40, 3), np.uint8)
    images = [cv2.resize(image, (160, 120)) for image in unrelated] + [0 * ground] * 3
    assert not any(answer.foreground.any() for answer in moments(images, camera="moving"))
    assert not moving_pixels(images[0], [(images[1], np.eye(3))], []).any()


def test_a_wide_blob_is_also_offered_as_people_side_by_side():
    foreground = np.zeros((60, 60), np.uint8)
    foreground[10:40, 10:22] = foreground[14:40, 22:34] = 1
    blobs = find_blobs(foreground, loose=False)
    assert blobs.tolist() == [[10, 10, 24, 30]]
    assert blob_parts(foreground, blobs, 0.4)[:2].tolist() == [[10, 10, 12, 30], [22, 14, 12, 26]]
