import json

import cv2
import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.files.video_writer import write_video
from tectum.video.data.dataset import find_clips
from tectum.video.data.labels.neovision2 import CORNERS

BY_FRAME = "frame,x,y,w,h,label\n1,4,4,8,8,person\n"
BY_IMAGE = "image,x,y,w,h,label\n10.png,4,4,8,8,person\n"
COCO = json.dumps(
    {
        "images": [{"id": 0, "file_name": "9.png"}, {"id": 1, "file_name": "images/10.png"}],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [4, 4, 8, 8]}],
    }
)
NEOVISION2 = f"Frame,{','.join(CORNERS)},ObjectType\n1,4,4,12,4,12,12,4,12,person\n"
YOLO = "0 0.5 0.5 0.5 0.5"


def lay_out(root, files):
    """A name that ends in / is a folder of two pictures, and a video has two frames."""
    image = np.zeros((16, 16, 3), np.uint8)
    for name, text in files.items():
        path = root / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            for picture in ("9.png", "10.png"):
                cv2.imwrite(path / picture, image)
        elif name.endswith(".mp4"):
            with write_video(path, 10) as write:
                write(image)
                write(image)
        else:
            path.write_text(text)
    return root


@pytest.mark.parametrize(
    ("files", "stills"),
    [
        ({"a/b/clip.mp4": "", "a/b/boxes.csv": BY_FRAME, "a/.DS_Store": ""}, False),
        ({"images/": "", "boxes.csv": BY_FRAME}, False),
        ({"images/": "", "boxes.csv": BY_IMAGE}, True),
        ({"images/": "", "boxes.csv": BY_IMAGE, "labels/9.txt": YOLO}, True),
        ({"s/img1/": "", "s/gt/gt.txt": "2,1,5,5,8,8,1,1,1\n"}, False),
        ({"001.mp4": "", "001.csv": NEOVISION2, "log.csv": BY_FRAME}, False),
        ({"001/": "", "001.csv": NEOVISION2}, False),
        ({"images/": "", "labels.json": COCO, "other.json": "{}"}, True),
        ({"val2017/": "", "annotations/instances_val2017.json": COCO}, True),
        ({"images/val/": "", "labels/val/10.txt": YOLO, "classes.txt": "person"}, True),
        ({"obj/": "", "obj/10.txt": YOLO, "obj.names": "person"}, True),
    ],
)
def test_each_layout_gives_the_same_clip(tmp_path, files, stills):
    (clip,) = find_clips(lay_out(tmp_path, files), tmp_path)
    assert (clip.frames.count, clip.stills, clip.partial) == (2, stills, False)
    assert (clip.boxes.frame.tolist(), clip.boxes.label.tolist()) == ([1], ["person"])
    assert clip.boxes.xywh.tolist() == [[4, 4, 8, 8]]


def test_partial_late_and_unnamed_boxes(tmp_path, capsys):
    table = BY_FRAME + "2,1,1,1,1,person\n0,1,1,1,1,\n"
    (clip,) = find_clips(lay_out(tmp_path, {"a.mp4": "", "boxes.csv": table, "partial": ""}))
    assert clip.partial and clip.boxes.ignore.tolist() == [False, True]
    said = capsys.readouterr().err
    assert "go from 0 to 1" in said and "no label" in said


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.mp4": ""}, "no labelled clips"),
        ({"boxes.csv": BY_FRAME}, "no video or images folder"),
        ({"a.mp4": "", "b.mp4": "", "boxes.csv": BY_FRAME}, "a.mp4 or to b.mp4"),
        ({"images/": "", "boxes.csv": BY_IMAGE.replace("10", "11")}, "boxes.csv: .*'11.png'"),
        ({"a.mp4": "", "boxes.csv": BY_FRAME.replace("1,", "7,")}, "belong together"),
    ],
)
def test_labels_that_fit_no_frames_are_refused(tmp_path, files, message):
    with pytest.raises(TectumError, match=message):
        find_clips(lay_out(tmp_path, files))
