import cv2
import numpy as np
import pytest

from tectum.video.attention.retina import ImagePyramid
from tectum.video.classify.chips import Framing, normalise, sample
from tectum.video.classify.head import Head
from tectum.video.training.augment import STILL, poses
from tectum.video.training.targets import NO_CLASS, targets
from tectum_firmware.overlap import centres

NO_BOXES = np.empty((0, 4))


@pytest.mark.parametrize("scale", [1, 4])
def test_the_papers_chip_is_the_box_resized(ground, scale):
    pyramid = ImagePyramid(ground.repeat(scale, axis=0).repeat(scale, axis=1))
    box = np.array([[30, 20, 86, 86]]) * scale
    cut = sample(pyramid, centres(box), Framing(context=1, square=False).steps(box), 86)
    assert np.array_equal(cut[0], ground[20:106, 30:116])


def test_fine_stripes_do_not_alias_into_a_chip():
    image = np.zeros((900, 900, 3), np.uint8)
    image[:, ::2] = 200
    assert not Framing().chips(ImagePyramid(image), np.array([[250.0, 250, 400, 400]])).any()


def test_y_is_locally_normalised_and_u_and_v_are_centred(ground):
    cut = ground[:86, :86]
    grey = cv2.cvtColor(cv2.cvtColor(cut, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    colour, plain, brighter = normalise(np.array([cut, grey, 2 * (grey - 50)])).astype(int)
    assert np.abs(plain - brighter).max() <= 1
    assert abs(plain[..., 0].mean()) < 3 and 25 < plain[..., 0].std() < 40
    assert not plain[..., 1:].any()
    wanted = np.clip(2 * (cv2.cvtColor(cut, cv2.COLOR_BGR2YUV)[..., 1:] - 128.0), -127, 127)
    assert np.abs(colour[..., 1:] - wanted).max() <= 3


def test_the_head_undoes_the_targets():
    truth, boxes = np.array([[50.0, 40, 12, 30]]), np.array([[45.0, 44, 25, 20]])
    wanted = targets(boxes, np.eye(2)[None], truth, np.array([2]), NO_BOXES)
    outputs = np.hstack([[[0, 0, 9]], wanted.offsets, [[0]]])
    verdicts = Head(3).verdicts(outputs, boxes, Framing())
    assert np.allclose(verdicts.boxes, truth, atol=1e-4)
    assert wanted.labels[0] == 1 + verdicts.probabilities.argmax() == 2


def test_targets_follow_the_object_into_a_turned_chip():
    image = cv2.circle(np.zeros((200, 200, 3), np.uint8), (108, 95), 20, (255,) * 3, cv2.FILLED)
    boxes, turned = np.tile([80.0, 80, 40, 40], (20, 1)), poses(np.random.default_rng(0), 20, STILL)
    wanted = targets(boxes, turned, np.array([[88.0, 75, 41, 41]]), np.array([1]), NO_BOXES)
    cuts = sample(ImagePyramid(image), centres(boxes), Framing().steps(boxes) @ turned, 86)
    seen = np.array([cv2.boundingRect((cut[..., 0] > 128).view(np.uint8)) for cut in cuts])
    unit = 86 / Framing().context
    assert np.allclose(centres(seen), 43 + unit * wanted.offsets[:, :2], atol=1.5)
    assert np.allclose(seen[:, 2:], unit * np.exp(wanted.offsets[:, 2:]), atol=2.5)


def test_an_unboxed_mover_is_no_negative():
    boxes = np.array([[0.0, 0, 10, 10], [50, 0, 10, 10]])
    wanted = targets(boxes, np.tile(np.eye(2), (2, 1, 1)), NO_BOXES, np.array([]), boxes[:1])
    assert (wanted.labels.tolist(), wanted.useful.tolist()) == ([NO_CLASS, 0], [False, True])
