import cv2
import numpy as np
import pytest


@pytest.fixture
def ground():
    """A textured 160x120 scene."""
    noise = np.random.default_rng(0).integers(70, 170, (20, 27, 3), np.uint8)
    return cv2.resize(noise, (160, 120), interpolation=cv2.INTER_CUBIC)
