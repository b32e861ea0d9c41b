import re
from pathlib import Path

import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.events.data.boxes import read_annotation, read_boxes, write_boxes
from tectum.events.data.label_files import pair_labels

TABLE = "t_us,x,y,w,h,label\n200,50,0,10,10,a\n100,0,0,10,10,a\n100,20,0,10,10,b\n300,0,0,0,0,a\n"


@pytest.fixture
def boxes(tmp_path):
    (tmp_path / "boxes.csv").write_text(TABLE)
    return read_boxes(tmp_path / "boxes.csv")


def test_a_box_holds_until_the_next(boxes):
    x = boxes.at(np.array([0, 100, 199, 200, 300]), "a")[:, 0]
    np.testing.assert_array_equal(x, [0, 0, 0, 50, np.nan])
    assert np.isnan(boxes.at(np.array([100]), "c")).all()


def test_a_point_may_be_in_any_box_of_its_time(boxes):
    t_us, x = np.array([(150, 0), (150, 10), (150, 25), (250, 25), (250, 55), (300, 0)]).T
    assert boxes.contains(t_us, x, 0 * x).tolist() == [True, False, True, False, True, False]
    assert not boxes.contains(t_us, x, 0 * x, "c").any()


def paired(recordings, tables):
    found = pair_labels([*map(Path, recordings.split())], [*map(Path, tables.split())])
    return [path and path.name for path in found]


def test_each_recording_gets_its_own_boxes():
    tables = "a.boxes.csv B.Boxes.CSV boxes.csv"
    assert paired("a.csv.gz b.npy c.npy", tables) == tables.split()
    assert paired("a.npy b.npy", "a.boxes.csv") == ["a.boxes.csv", None]


@pytest.mark.parametrize(
    ("tables", "message"),
    [("boxes.csv", "could label a.npy or b.npy"), ("c.boxes.csv", "no recording")],
)
def test_boxes_of_no_clear_recording_are_refused(tables, message):
    with pytest.raises(TectumError, match=message):
        paired("a.npy b.npy", tables)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0;1;2;3;4;a\n10.000;1;2;3;4;a", "line 3: in t_us = 10.000"),
        ("0,1,2,3,4,a\n10.000,1,2,3,4,a", "line 3: in t_us = 10.000"),
        ("0\t10.000\t2\t3\t4\ta", "line 2: in x = 10.000"),
        ("1.58916E+15,1,2,3,4,a", "line 2: t_us = 1.58916E[+]15 has been rounded"),
    ],
)
def test_a_number_is_not_guessed(tmp_path, rows, message):
    header = "t_us,x,y,w,h,label".replace(",", re.search("[;,\t]", rows)[0])
    (tmp_path / "boxes.csv").write_text(f"{header}\n{rows}\n")
    with pytest.raises(TectumError, match=message):
        read_boxes(tmp_path / "boxes.csv")


@pytest.mark.parametrize(
    "row", ["10.000,1.000,2.000,30.000,4.000,a", "10.000,1,2,3.5,4,a", "1e+01,1,2,3,4,a"]
)
def test_a_table_that_shows_what_its_points_mean_is_read(tmp_path, row):
    (tmp_path / "boxes.csv").write_text(f"t_us,x,y,w,h,label\n{row}\n")
    assert read_boxes(tmp_path / "boxes.csv").t_us.tolist() == [10]


def test_boxes_read_back_equal(tmp_path, boxes):
    write_boxes(tmp_path / "other.boxes.csv", boxes)
    again = read_boxes(tmp_path / "other.boxes.csv")
    for name in ("t_us", "xywh", "label"):
        assert getattr(again, name).tolist() == getattr(boxes, name).tolist()


def test_cut_annotation_is_refused(tmp_path):
    (tmp_path / "annotation_0001.bin").write_bytes(b"\2\0\5\0\1")
    with pytest.raises(TectumError, match="four corners"):
        read_annotation(tmp_path / "annotation_0001.bin", "ant")
