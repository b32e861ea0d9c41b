"""`video label`, with a teacher that finds white squares, and with a tiny real one."""

import cv2
import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.files.video_writer import write_video
from tectum.video.data.dataset import find_clips
from tectum.video.labelling import tiles
from tectum.video.labelling.labeller import label
from tectum_firmware.overlap import ious
from tectum_firmware.scene.decoding import Candidates


def squares(image):
    """Like a real teacher, it is blind to what is small for the picture that it gets."""
    boxes = cv2.connectedComponentsWithStats((image[..., 1] > 128).astype(np.uint8))[2][1:, :4]
    boxes = boxes[boxes[:, 2] > image.shape[1] / 40].astype(float)
    return Candidates(boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:], np.full((len(boxes), 1), 0.99))


def drawn(*boxes, size=(160, 320)):
    image = np.zeros((*size, 3), np.uint8)
    for box in boxes:
        cv2.rectangle(image, box, (255, 255, 255), cv2.FILLED)
    return image


@pytest.fixture
def video(tmp_path):
    """A square walks along. It is unseen in frame 20, and another flashes up in frame 40."""
    with write_video(tmp_path / "in.mp4", 10) as write:
        for frame in range(61):
            boxes = [(2 * frame, 40, 30, 30)] * (frame != 20) + [(250, 100, 30, 30)] * (frame == 40)
            write(drawn(*boxes))
    return tmp_path / "in.mp4"


def test_tracks_fill_the_frames_between_keys_and_a_gap(video, tmp_path):
    totals = label(video, tmp_path / "set", ["square"], squares)
    assert (totals["labels"], totals["key_frames"], totals["tiles"]) == ("model-labelled", 31, 1)
    (clip,) = find_clips(tmp_path / "set")
    walker = clip.boxes[clip.boxes.xywh[:, 1] < 60]
    assert walker.frame.tolist() == list(range(61)) and not walker.ignore.any()
    np.testing.assert_allclose(walker.xywh[:, 0], 2 * walker.frame, atol=1)
    flash = clip.boxes[clip.boxes.xywh[:, 1] > 60]
    assert len(flash) and flash.ignore.all()
    assert cv2.imread(tmp_path / "set/contact_sheet.jpg").any()


def test_a_long_video_gives_stretches_whose_boxes_fit_their_own_frames(video, tmp_path):
    assert label(video, tmp_path / "set", ["square"], squares, key_frames=5)["frames"] == 9
    (clip,) = find_clips(tmp_path / "set")
    for frame in clip.frames:
        wanted = squares(frame.image).boxes
        np.testing.assert_allclose(clip.boxes[clip.boxes.frame == frame.index].xywh, wanted, atol=1)


def test_tiles_are_chosen_for_small_objects_and_count_each_once():
    small = [(x, y, 16, 16) for x in (30, 392, 700) for y in (50, 292, 500)]
    image = drawn(*small, (150, 150, 100, 100), size=(600, 800))
    assert tiles.choose_grid(squares, [image]) == 2
    assert tiles.choose_grid(squares, [drawn((150, 150, 100, 100), size=(600, 800))]) == 1
    assert sorted(map(tuple, tiles.look(squares, image, 2).boxes)) == sorted(
        [*small, (150, 150, 100, 100)]
    )


def test_stills_are_labelled_one_by_one(tmp_path):
    (tmp_path / "photos").mkdir()
    for name, x in ("a", 10), ("b", 200):
        cv2.imwrite(tmp_path / f"photos/{name}.png", drawn((x, 20, 40, 40)))
    label(tmp_path / "photos", tmp_path / "set", ["square"], squares)
    (clip,) = find_clips(tmp_path / "set")
    assert clip.stills and clip.boxes.xywh[:, 0].tolist() == [10, 200]


def test_nothing_of_the_users_is_lost(video, tmp_path):
    with pytest.raises(TectumError, match="holds the input"):
        label(video, tmp_path, ["square"], squares)
    label(video, tmp_path / "set", ["square"], squares)
    (tmp_path / "set/boxes.csv").write_text("corrected by hand")
    with pytest.raises(TectumError, match="has changed"):
        label(video, tmp_path / "set", ["square"], squares)
    with pytest.raises(TectumError, match="sure of no square"):
        label(video, tmp_path / "other", ["square"], lambda image: squares(0 * image))
    assert not (tmp_path / "other").exists()


def test_a_teacher_from_a_folder_gives_its_own_classes(tmp_path):
    import transformers

    from tectum.video.labelling.teacher import Teacher

    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 3}
    names = dict(enumerate(["car", "Van", "cat"]))
    model = transformers.DetrForObjectDetection(
        transformers.DetrConfig(backbone_config=backbone, id2label=names, **sizes)
    )
    model.class_labels_classifier.bias.data[1] = 20
    model.save_pretrained(tmp_path)
    transformers.DetrImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(tmp_path)
    found = Teacher(str(tmp_path), ["cat", "car"], {"Van": "car"})(drawn())
    assert found.scores.round().tolist() == [[0, 1]] * 3
    assert not len(Teacher(str(tmp_path), ["car"])(drawn()).scores)
    with pytest.raises(TectumError, match=r"no class 'bus'.*Van, car, cat"):
        Teacher(str(tmp_path), ["bus"])


@pytest.mark.slow
def test_the_default_teacher_finds_real_people(data):
    from tectum.video.labelling.labeller import DEFAULT_TEACHER
    from tectum.video.labelling.teacher import Teacher

    (clip,) = find_clips(data / "video/fixed/train/campus")
    found = Teacher(DEFAULT_TEACHER, ["person"])(next(iter(clip.frames)).image)
    assert (ious(clip.boxes[clip.boxes.frame == 0].xywh, found.boxes).max(axis=1) > 0.5).all()
