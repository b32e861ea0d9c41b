import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.events.boxes import find_boxes, read_annotation, write_boxes

TABLE = "t_us,x,y,w,h,label\n200,50,0,10,10,a\n100,0,0,10,10,a\n100,20,0,10,10,b\n300,0,0,0,0,a\n"


@pytest.fixture
def boxes(tmp_path):
    (tmp_path / "boxes.csv").write_text(TABLE)
    return find_boxes(tmp_path / "recording.aedat")


def test_a_box_holds_until_the_next(boxes):
    x = boxes.at(np.array([0, 100, 199, 200, 300]), "a")[:, 0]
    np.testing.assert_array_equal(x, [0, 0, 0, 50, np.nan])
    assert np.isnan(boxes.at(np.array([100]), "c")).all()


def test_a_point_may_be_in_any_box_of_its_time(boxes):
    t_us, x = np.array([(150, 0), (150, 10), (150, 25), (250, 25), (250, 55), (300, 0)]).T
    assert boxes.contains(t_us, x, 0 * x).tolist() == [True, False, True, False, True, False]
    assert not boxes.contains(t_us, x, 0 * x, "c").any()


def test_boxes_named_after_a_recording_come_first_and_read_back_equal(tmp_path, boxes):
    write_boxes(tmp_path / "other.boxes.csv", boxes)
    (tmp_path / "boxes.csv").write_text("t_us,x,y,w,h,label\n")
    again = find_boxes(tmp_path / "other.aedat")
    for name in ("t_us", "xywh", "label"):
        assert getattr(again, name).tolist() == getattr(boxes, name).tolist()


def test_cut_annotation_is_refused(tmp_path):
    (tmp_path / "annotation_0001.bin").write_bytes(b"\2\0\5\0\1")
    with pytest.raises(TectumError, match="four corners"):
        read_annotation(tmp_path / "annotation_0001.bin", "ant")
