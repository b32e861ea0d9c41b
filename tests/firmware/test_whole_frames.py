"""The board's side of video: raw frames, motion, tiles and a YOLO's table."""

import io

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tectum.video.attention.retina import ImagePyramid
from tectum.video.scene.picture import HostPicture
from tectum.video.simulator import simulate
from tectum_firmware.errors import DeviceError
from tectum_firmware.video.motion import Motion
from tectum_firmware.video.pictures import PIXEL_FORMS, RawPicture, read_pictures
from tectum_firmware.video.scene_finder import SceneFinder
from tectum_firmware.video.yolo_finder import decoded, letter_boxed


@pytest.mark.parametrize("form", PIXEL_FORMS)
@pytest.mark.parametrize("size", [(384, 192), (168, 84), (480, 240)])
def test_each_form_that_ffmpeg_writes_gives_the_hosts_picture(form, size):
    image = cv2.GaussianBlur(cv2.resize(next(simulate())[0], (384, 192)), (0, 0), 3)
    if form == "gray":
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format=form)
    data = b"".join(map(bytes, frame.planes))
    (raw,), host = (
        read_pictures(io.BytesIO(data), (384, 192), form),
        HostPicture(ImagePyramid(image)),
    )
    places = np.arange(0, 320, 2), np.arange(160)
    ours, theirs = ([*x.planes(*size), x.rgb(*size), x.yuv_at(*places)] for x in (raw, host))
    for one, other in zip(ours, theirs, strict=True):
        assert one.shape == other.shape and np.abs(one - other.astype(int)).mean() < 2


def test_a_wrong_size_is_named(caplog):
    with pytest.raises(DeviceError, match="even sides"):
        next(read_pictures(io.BytesIO(), (641, 480), "yuv420p"))
    assert len(list(read_pictures(io.BytesIO(bytes(60)), (4, 4), "yuv420p"))) == 2
    assert "12 bytes into a frame" in caplog.text


def test_the_background_forgets_what_has_left_and_ignores_what_passes():
    motion, ground = Motion(10), np.full((8, 40), 100, np.uint8)
    for frame in range(60):
        y = ground.copy()
        y[:, 2 * (frame % 20) :][:, :2] = 150
        lately, from_background = motion(y)
    assert lately[0, -3:].tolist() == [0, -100, 100]
    assert from_background[0, -1] > 90 and np.abs(from_background[0, :-1]).max() <= 4


def spot_finder(tile):
    """Its network finds each bright pixel whose cell lies in its tile."""
    rows, columns = tile[1] // 8, tile[0] // 8

    def classify(inputs):
        bright = (
            inputs[..., :4].reshape(len(inputs), rows, 4, columns, 4, 4).max(axis=(2, 4, 5)) > 0
        )
        cells = np.zeros((len(inputs), rows, columns, 6), np.int32)
        cells[..., 0], cells[..., 5] = np.where(bright, 9, -9), 9
        return cells.reshape(len(inputs), -1)

    coding = {"shape": (rows, columns, 6), "scale": 1, "zero": 0, "formula": ()}
    head = {"input_shape": (tile[1] // 2, tile[0] // 2, 8), "codings": {"results": [coding]}}
    return SceneFinder(head | {"has_motion": True, "least_side": 0, "most_side": 9e9}, classify, 30)


@given(st.integers(210, 700), st.integers(20, 500), st.integers(0, 99))
def test_tiles_find_each_object_once_and_in_its_place(half_width, half_height, seed):
    size, rng = (2 * half_width, 2 * half_height), np.random.default_rng(seed)
    spots = np.unique(rng.integers(np.array(size) // 24, size=(30, 2)), axis=0) * 24 + 12
    grey = np.zeros(size[::-1], np.uint8)
    grey[spots[:, 1], spots[:, 0]] = 255
    found = spot_finder((320, 192))(RawPicture(grey.ravel(), size, "gray"))
    assert sorted(found.centres.tolist()) == spots.tolist()


def test_a_yolo_keeps_the_best_box_of_each_object_in_either_form():
    places = np.array([[50, 50, 20, 40], [52, 50, 20, 40], [53, 50, 20, 40], [9, 9, 5, 5.0]])
    scores = np.array([[0.6, 0.1], [0.9, 0.2], [0, 0.5], [0.01, 0.02]])
    v8 = decoded(np.hstack([places, scores]), {"has_objectness": False, "unit": [1, 1]})
    halves = np.hstack([places / 100, np.full((4, 1), 0.9), scores / 0.9])
    v5 = decoded(halves, {"has_objectness": True, "unit": [100, 100]})
    for found in v8, v5:
        np.testing.assert_allclose(found.centres[:, 0], [52])
        np.testing.assert_allclose(found.scores, [[0.9, 0]])


def test_a_wide_picture_lies_between_grey_bars():
    red = RawPicture(np.tile(np.uint8([0, 0, 255]), 32), (8, 4), "bgr24")
    column = letter_boxed(red, (16, 16, 3), channels_last=False)[:, :, 5] * 255
    assert column.round().T.tolist() == [[114] * 3] * 4 + [[255, 0, 0]] * 8 + [[114] * 3] * 4
