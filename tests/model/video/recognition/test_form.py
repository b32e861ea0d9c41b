import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tectum.video.attention.detector import StillDetector, VideoDetector, attend
from tectum.video.attention.fusion import fuse, fuse_form
from tectum.video.attention.regions import find_regions
from tectum.video.attention.saliency import Salient, contrast_enhanced
from tectum.video.settings import DetectorSettings, Viewing
from tectum_firmware.overlap import ious

SETTINGS = DetectorSettings(min_size=0.05)


def test_contrast_enhancement_is_the_papers_formula(ground):
    colour = (0.2, 0.4, 0.9)
    wanted = np.exp(-3 * np.square(ground / 255 - colour).sum(axis=2))
    assert np.allclose(contrast_enhanced(ground, colour, beta=3), wanted, atol=1e-5)


@given(st.integers(0, 2**32 - 1))
def test_regions_at_one_level_are_connected_components(seed):
    mask = (np.random.default_rng(seed).random((9, 13)) < 0.45).astype(np.uint8)
    found = find_regions(mask, floor=0.5, share=0)
    wanted = cv2.connectedComponentsWithStats(mask, connectivity=4)[2][1:]
    assert sorted(np.column_stack([found.boxes, found.masses]).tolist()) == sorted(wanted.tolist())


@pytest.mark.parametrize("scale", [1, 5])
def test_a_still_object_leads_the_candidates_at_any_resolution(ground, scale):
    image = cv2.rectangle(ground // 4 + 100, (90, 40, 12, 9), (10, 10, 10), cv2.FILLED)
    (attention,) = StillDetector(SETTINGS).push(cv2.resize(image, None, fx=scale, fy=scale))
    assert ious(attention.candidates[:3] / scale, np.array([[90, 40, 12, 9]])).max() > 0.2


def test_a_blank_picture_has_no_candidates():
    assert not len(StillDetector(SETTINGS).push(np.full((90, 120, 3), 77, np.uint8))[0].candidates)


def fused(*regions):
    maps = [Salient(np.array([box], float), np.array([s]), c, k) for box, s, c, k in regions]
    return fuse_form(maps, SETTINGS, frame_side=100, budget=10).tolist()


def test_fusion_of_channels_scales_and_filters():
    one, near, far = [0, 0, 10, 10], [0, 0, 12, 12], [50, 50, 10, 10]
    assert fused((far, 1.1, 1, 0), (one, 1, 0, 0)) == [one, far]
    assert fused((one, 1, 1, 0), (near, 2, 2, 0)) == [near]
    assert fused((one, 9, 0, 0), (near, 1, 0, 1)) == [near]
    assert fused(([0, 0, 4, 4], 1, 0, 0), ([0, 0, 70, 70], 1, 0, 0), ([0, 0, 50, 2], 1, 0, 0)) == []


def test_motion_comes_before_form_within_the_budget():
    motion = np.array([[20.0 * n, 0, 10, 10] for n in range(9)])
    form = np.array([[1.0, 0, 10, 10], [0, 50, 10, 10], [50, 50, 10, 10]])
    boxes, from_motion = fuse(motion, form, budget=4)
    assert (boxes.tolist(), from_motion) == ([*motion[:3].tolist(), form[1].tolist()], 3)


def test_every_frame_is_answered_when_sizes_change_or_are_tiny(ground):
    images = [ground] * 3 + [ground[:1, :1]] * 3 + [ground[:5]] * 2 + [ground[:77, :91]] * 5
    answers = attend(VideoDetector(SETTINGS, Viewing(), 30), images)
    assert [a.pyramid.level(0).shape for a in answers] == [image.shape for image in images]
