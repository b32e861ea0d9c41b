import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tectum.errors import TectumError
from tectum.video.data.labels import Boxes, read_boxes, write_boxes
from tectum_sim.cases.fuzz import mutated

EXPECTED = Boxes([0, 1], [[10.5, 20, 30, 40], [1, 2, 3, 4]], ["café", "red car"])
CLEAN = "frame,x,y,w,h,label\n0,10.5,20,30,40,café\n1,1,2,3,4,red car\n"
FORMS = {
    "byte-order mark and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace("red car", '"red car"').replace(",", "  "),
    "padding": CLEAN.replace(",", " , "),
    "title and comments": "Boxes, checked twice\n\n" + CLEAN.replace("\n", "\n# so far\n,,,\n"),
    "other names": CLEAN.replace("frame,x,y,w,h,label", "Frame,X (px),Y,Width,Height,Class"),
    "other order": "label,note,h,w,y,x,frame\ncafé,,40,30,20,10.5,0\nred car,ok,4,3,2,1,1.0\n",
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "optional columns left empty": CLEAN.replace("label", "label,angle,score,ignore"),
}
NEOVISION2 = (
    "Frame,BoundingBox_X1,BoundingBox_Y1,BoundingBox_X2,BoundingBox_Y2,BoundingBox_X3,"
    "BoundingBox_Y3,BoundingBox_X4,BoundingBox_Y4,ObjectType,Occlusion,Ambiguous,Confidence,"
    "SiteInfo,Version\n"
    "0,10,20,40,20,40,60,10,60,Car,FALSE,FALSE,1.0,,1.4\n"
    "0,40,60,10,20,40,20,10,60,DCR,FALSE,FALSE,1.0,,1.4\n"
    "2,10,0,20,10,10,20,0,10,,TRUE,FALSE,0.5,,1.4\n"
)
MOT = "1,7,11,21,30,40,1,1,0.8\n2,8,1,1,5,5,0,3,1\n"
COCO = {
    "images": [{"id": 9, "file_name": "b10.jpg"}, {"id": 4, "file_name": "b9.jpg"}],
    "categories": [{"id": 3, "name": "car"}],
    "annotations": [
        {"image_id": 9, "category_id": 3, "bbox": [1, 2, 3, 4], "iscrowd": 0},
        {"image_id": 4, "category_id": 3, "bbox": [5, 6, 7, 8], "iscrowd": 1},
    ],
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="boxes.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_boxes(tmp_path / name)

    return write_and_read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one(read, form):
    assert read(FORMS[form]) == read(CLEAN) == EXPECTED != EXPECTED[::-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("0,1,2,3,4,car\n", "has no header"),
        ("frame,x1,y1,x2,y2,label\n0,1,2,3,4,car\n", "no column 'x'"),
        ("frame,x,y,w,h\n0,1,2,3,4\n", "no column 'label'"),
        (CLEAN.replace("label", "label,x"), "two columns for x"),
        (CLEAN + "2,1,5,2,3,4,car\n", "line 4: 7 values"),
        (CLEAN + "2,1,2,3,4", "line 4: the row ends before label"),
        (CLEAN + "2,1,2,-3,4,car\n", "line 4: a box can't have a negative"),
        (CLEAN + "2,1,2,n/a,4,car\n", "line 4: w is 'n/a'"),
        (CLEAN + "2,1e30,2,3,4,car\n", "line 4: x lies beyond"),
        (CLEAN + "2.5,1,2,3,4,car\n", "line 4: frame must be a whole"),
        (CLEAN + "-1,1,2,3,4,car\n", "line 4: frames count from 0"),
        (CLEAN + '2,1,2,3,4,"car\n3,1,2,3,4,car\n', "line 4: the quotes"),
        (CLEAN.encode("latin-1"), "line 2: label is not UTF-8"),
        ("frame;x;y;w;h;label\n0;980;2;3;4;a\n1;1.024;2;3;4;a\n", "line 3: .* thousands"),
        ("image,x,y,w,h,label\na.jpg,1,2,3,4,a\nTotal,1,2,3,4,\n", "line 3: a row of totals"),
        (MOT.replace("1,7", "0,7"), "line 1: MOTChallenge counts frames from 1"),
    ],
    ids=lambda value: value[-20:],
)
def test_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(TectumError, match=message):
        read(text)


def test_labels_that_look_alike_are_pointed_out(read, capsys):
    read(CLEAN + "2,1,2,3,4,Red Car\n")
    assert "line 4: the labels 'Red Car' and 'red car'" in capsys.readouterr().err


def test_motchallenge(read, tmp_path):
    xywh = [[10, 20, 30, 40], [0, 0, 5, 5]]
    expected = Boxes([0, 1], xywh, ["person", "car"], ignore=[False, True], track=[7, 8])
    assert read(MOT, "gt.txt") == expected
    assert read("1,7,11,21,30,40,1,-4.1,-7.3,0\n", "gt.txt") == expected[:1]
    (tmp_path / "labels.txt").write_text("cow\nhen\npig\n")
    assert read(MOT, "gt.txt").label.tolist() == ["cow", "pig"]


def test_neovision2(read):
    boxes = read(NEOVISION2)
    assert boxes[:2] == Boxes(0, [[10, 20, 30, 40]] * 2, ["Car", ""], ignore=[False, True])
    assert (boxes.angle[2], boxes.score[2], boxes.ignore[2]) == (45, 0.5, False)
    np.testing.assert_allclose(
        boxes.corners()[2], [[10, 0], [20, 10], [10, 20], [0, 10]], atol=1e-5
    )


def test_coco(read):
    xywh, images = [[1, 2, 3, 4], [5, 6, 7, 8]], ["b9.jpg", "b10.jpg"]
    expected = Boxes([1, 0], xywh, "car", ignore=[False, True], images=images)
    assert read(json.dumps(COCO), "a.json") == expected
    with pytest.raises(TectumError, match=r"annotations\[0\]: '3' is not defined"):
        read(json.dumps(COCO | {"categories": []}), "a.json")


@pytest.mark.parametrize(
    ("name", "names"), [("classes.txt", "no\ncar\n"), ("data.yaml", "names: {0: no, 1: car}")]
)
def test_yolo(tmp_path, name, names):
    for folder in ("images/val", "labels/val"):
        (tmp_path / folder).mkdir(parents=True)
    for picture in ("a.png", "b.png"):
        cv2.imwrite(tmp_path / "images/val" / picture, np.zeros((100, 200), np.uint8))
    (tmp_path / name).write_text(names)
    labels = tmp_path / "labels/val/b.txt"
    labels.write_text("1 0.5 0.5 0.1 0.2\n\n0 0.1 0.1 0.3 0.1 0.2 0.4 0.9\n")
    xywh = [[90, 40, 20, 20], [20, 10, 40, 30]]
    expected = Boxes(1, xywh, ["car", "no"], score=[1, 0.9], images=["a.png", "b.png"])
    assert read_boxes(labels.parent) == expected
    for row, message in [("1 90 40 20 20", "fractions"), ("2 0.5 0.5 0.1 0.1", "no class 2")]:
        labels.write_text(row)
        with pytest.raises(TectumError, match=f"b.txt, line 1: .*{message}"):
            read_boxes(labels.parent)


PLACE = st.integers(-1000, 100_000).map(lambda hundredths: hundredths / 100)
SIZE = st.integers(100, 100_000).map(lambda hundredths: hundredths / 100)
ROW = st.tuples(
    st.integers(0, 2),
    st.tuples(PLACE, PLACE, SIZE, SIZE),
    st.sampled_from(["car", "=A1", 'a,"b"', "猫"]),
    st.integers(-89, 89),
    st.floats(0.01, 1),
    st.booleans(),
    st.integers(-1, 9),
)


@pytest.mark.parametrize("format", ["tectum", "stills", "mot", "neovision2"])
@given(st.lists(ROW, min_size=1, max_size=4))
def test_written_boxes_read_back_equal(tmp_path_factory, format, rows):
    boxes = Boxes(*zip(*rows, strict=True))
    if format == "stills":
        format, boxes.images = "tectum", ("#1.jpg", "-b.jpg", "c, d.jpg")
    elif format == "mot":  # Each leaves out what its format can't hold.
        boxes.label[:], boxes.angle[:], boxes.score[boxes.ignore] = "person", 0, 1
    elif format == "neovision2":
        boxes.label[boxes.ignore], boxes.track[:] = "", -1
    path = tmp_path_factory.mktemp("boxes") / "boxes.csv"
    with write_boxes(path, format, boxes.images, ("angle", "ignore", "track")) as write:
        for part in (boxes[:1], Boxes.empty(), boxes[1:]):
            write(part)
    assert read_boxes(path) == boxes


def test_angle_turns_as_in_opencv():
    theirs = cv2.boxPoints(((25, 40), (30, 40), 20))
    ours = Boxes(0, [10, 20, 30, 40], "a", angle=20).corners()[0]
    np.testing.assert_allclose(ours, np.roll(theirs, -1, axis=0), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", CLEAN), ("b.csv", NEOVISION2), ("gt.txt", MOT), ("a.json", json.dumps(COCO))],
    ids=["ours", "neovision2", "mot", "coco"],
)
def test_mutated_labels_end_in_boxes_or_a_clear_error(read, name, text):
    random = np.random.default_rng(2)
    for _ in range(200):
        try:
            assert np.isfinite(read(mutated(text.encode(), random), name).corners()).all()
        except TectumError as error:
            assert name in str(error)
