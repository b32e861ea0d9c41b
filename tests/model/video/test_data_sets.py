"""Whole data sets as their makers lay them out: formats, parts, and the paths of pictures."""

import json

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from tectum.errors import TectumError
from tectum.video.data.dataset import open_clips
from tectum.video.data.frames import open_frames
from tectum.video.data.labels import read_boxes
from tectum.video.scores.scoring import read_trial, score
from tectum.video.simulator import simulate

YOLO = "0 0.5 0.5 0.5 0.25\n"
BOX = [10, 15, 20, 10]
VOC = (
    "<annotation><filename>old.jpg</filename><object><name>car</name><bndbox><xmin>11</xmin><ymin>16</ymin>"
    "<xmax>30</xmax><ymax>25</ymax></bndbox><part><name>door</name></part></object></annotation>"
)
CVAT = '<annotations><image name="a.png"><{} label="car" {}/></image></annotations>'


def coco(*names, label="car"):
    annotations = [{"image_id": at, "category_id": 1, "bbox": BOX} for at in range(len(names))]
    images = [{"id": at, "file_name": name} for at, name in enumerate(names)]
    return json.dumps(
        {"images": images, "categories": [{"id": 1, "name": label}], "annotations": annotations}
    )


def lay_out(root, *pictures, **files):
    """Pictures are 40x40. In the name of a file, `__` is a slash and the last `_` a dot."""
    texts = {".".join(name.replace("__", "/").rsplit("_", 1)): text for name, text in files.items()}
    for name in *pictures, *texts:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if name in texts:
            (root / name).write_bytes(texts[name].encode())
        else:
            cv2.imwrite(root / name, np.zeros((40, 40, 3), np.uint8))
    return root


def paths(clips, root):
    return sorted(
        str(path.absolute().relative_to(root)) for clip in clips for path in clip.frames.files
    )


@pytest.mark.parametrize(
    "files",
    [
        {"Annotations__a_xml": VOC},
        {"images__a_xml": VOC},
        {"annotations_xml": CVAT.format("box", 'xtl="10" ytl="15" xbr="30" ybr="25"')},
        {"annotations_xml": CVAT.format("polygon", 'points="10,15;30,20;12,25"')},
        {"annotations_xml": CVAT.format("ellipse", 'cx="20" cy="20" rx="10" ry="5"')},
        {"labelTxt__a_txt": "imagesource:x\ngsd:null\n10 15 30 15 30 25 10 25 car 0\n"},
        {"annotations__a_txt": "10,15,20,10,1,4,0,0,\n"},
        {"labels__a_txt": "car 0 0 -1.5 10 15 30 25 1 1 4 0 1 40 1.6\n"},
        {"labels__a_txt": YOLO[:-1] + " 0.9 0.9 2" * 4, "classes_txt": "car"},
        {
            "labels__a_txt": YOLO[:-1] + " 0.9 0.9" * 2,
            "pose_yaml": "kpt_shape: [2, 2]\nnames: [car]",
        },
    ],
)
@pytest.mark.parametrize("windows", [False, True])
def test_each_format_gives_the_same_box(tmp_path, files, windows):
    saved = {
        name: "\ufeff" * windows + text.replace("\n", "\r\n" if windows else "\n")
        for name, text in files.items()
    }
    (clip,), _ = open_clips(lay_out(tmp_path, "images/a.png", **saved), "train")
    assert (clip.boxes.xywh.tolist(), clip.boxes.label.tolist()) == ([BOX], ["car"])
    assert clip.stills and not clip.boxes.ignore.any()


def test_tracks_of_cvat_and_visdrone_count_frames(tmp_path):
    boxes = "".join(
        f'<box frame="{n}" outside="{n - 1}" xtl="10" ytl="15" xbr="30" ybr="25"/>' for n in (1, 2)
    )
    track = f'<annotations><track id="4" label="car">{boxes}</track></annotations>'
    frames = "sequences/s/1.png", "sequences/s/2.png"
    lay_out(tmp_path / "v", *frames, annotations__s_txt="2,4,10,15,20,10,1,4,0,1\n")
    lay_out(tmp_path / "c", "images/0.png", "images/1.png", annotations_xml=track)
    cvat, visdrone = open_clips(tmp_path, "train").main
    assert cvat.boxes == visdrone.boxes and not cvat.stills
    assert (cvat.boxes.frame.tolist(), cvat.boxes.track.tolist()) == ([1], [4])


PARTS = ("train", "val", "test")
FLAT = [f"images/{part}x.png" for part in PARTS]
NESTED = [f"images/{part}/{part}x.png" for part in PARTS]
LABELS = {f"labels__{part}x_txt": YOLO for part in PARTS}


@pytest.mark.parametrize(
    ("pictures", "files"),
    [
        (NESTED, {f"labels__{part}__{part}x_txt": YOLO for part in PARTS}),
        (FLAT, {f"annotations__{part}_json": coco(f"{part}x.png") for part in PARTS}),
        (
            FLAT,
            {"all_json": coco(*FLAT), "val_json": coco("valx.png"), "test_json": coco("testx.png")},
        ),
        (NESTED, {"all_json": coco(*NESTED)}),
        (
            FLAT,
            {f"Annotations__{part}x_xml": VOC for part in (*PARTS, "unlisted")}
            | {f"ImageSets__Main__{part}_txt": f"{part}x\n" for part in PARTS}
            | {
                "ImageSets__Main__trainval_txt": "trainx\nvalx",
                "ImageSets__Main__car_train_txt": "testx  1",
            },
        ),
        (
            FLAT,
            LABELS
            | {f"{n}_txt": f"./{name}\n" for n, name in zip("abc", FLAT, strict=True)}
            | {"data_yaml": "train: a.txt\nval: b.txt\ntest: c.txt\nnames: [car]"},
        ),
        (
            [f"{n}/images/{part}x.png" for n, part in zip("abc", PARTS, strict=True)],
            {f"{n}__labels__{part}x_txt": YOLO for n, part in zip("abc", PARTS, strict=True)}
            | {
                "data_yaml": "path: /gone\ntrain: ../a/images\nval: [b/images]\n"
                "test: c\\images\nnames: [car]"
            },
        ),
    ],
)
def test_each_way_to_state_the_parts(tmp_path, pictures, files):
    lay_out(tmp_path, *pictures, "images/unlistedx.png", **files)
    found = *open_clips(tmp_path, "train"), open_clips(tmp_path, "test").main
    assert [paths(clips, tmp_path) for clips in found] == [[name] for name in pictures]


def test_pictures_of_one_name_stay_apart(tmp_path):
    names = "day/1.png", "night/1.png"
    table = "image,x,y,w,h,label\nC:\\set\\night\\1.png,10,15,20,10,car\nother/2.png,1,1,5,5,car\n"
    lay_out(tmp_path, *names, "day/2.png", truth_json=coco(*names), found_csv=table)
    (clip,), _ = open_clips(tmp_path, "train")
    assert clip.frames.names == list(names)
    trial = read_trial(tmp_path / "truth.json", tmp_path / "found.csv")
    assert (trial.found.frame.tolist(), trial.frames) == ([1], 2)
    (tmp_path / "found.csv").write_text("image,x,y,w,h,label\n1.png,10,15,20,10,car\n")
    with pytest.raises(TectumError, match=r"could be 'day/1.png' or 'night/1.png'"):
        read_trial(tmp_path / "truth.json", tmp_path / "found.csv")


def test_cocos_own_layout_and_results(tmp_path):
    captions = json.dumps(
        {"images": [{"id": 0, "file_name": "a.png"}], "annotations": [{"caption": "a"}]}
    )
    results = json.dumps([{"image_id": 0, "category_id": 1, "bbox": BOX, "score": 0.5}])
    files = {
        f"annotations__instances_{part}2017_json": coco("a.png", label=part)
        for part in ("train", "val")
    }
    lay_out(
        tmp_path,
        "train2017/a.png",
        "val2017/a.png",
        **files,
        annotations__more_json=captions,
        found_json=results,
    )
    assert [paths(clips, tmp_path) for clips in open_clips(tmp_path, "train")] == [
        ["train2017/a.png"],
        ["val2017/a.png"],
    ]
    trial = read_trial(tmp_path / "annotations/instances_val2017.json", tmp_path / "found.json")
    assert score([trial])["nmotda"] == 1


def test_classes_are_renamed_merged_and_left_out(tmp_path):
    rows = "".join(f"{n} 0.5 0.5 0.5 0.25\n" for n in range(3))
    lay_out(tmp_path, "images/a.png", labels__a_txt=rows, classes_txt="car\nvan\ntree")
    (clip,), _ = open_clips(tmp_path, "train", {"car": "vehicle", "van": "vehicle", "tree": ""})
    assert clip.boxes.label.tolist() == ["vehicle"] * 2


@pytest.mark.parametrize(
    ("truth", "false_positives"),
    [
        ("200,1,300,300,0,11", 3),
        ("250,50,20,50,0,7", 2),
        ("250,50,20,50,0,1", 3),
        ("250,50,20,50,0,3", 3),
    ],
)
def test_motchallenge_forgives_one_match_to_a_distractor(tmp_path, truth, false_positives):
    found = "".join(f"1,-1,{x},50,20,50,{conf}\n" for x, conf in ((250, 1), (251, 0), (400, -0.3)))
    lay_out(tmp_path, gt_txt=f"1,1,11,11,20,50,1,1,1\n1,2,{truth},1\n", det_txt=found)
    figures = score([read_trial(tmp_path / "gt.txt", tmp_path / "det.txt")], 0.5)
    assert figures["false_positives"] == false_positives


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "1,2,3,4,5,6,1,1\n", "VisDrone .* MOTChallenge"),
        ("a.txt", "1,2,3,4,5,6,1,1,3\n", "UAVDT"),
        (
            "labels/a.txt",
            YOLO[:-1] + " 0.3 0.4 0.7 0.6 0.5 0.5",
            "outlines, or boxes followed by key points",
        ),
        ("a.xml", VOC.replace("11", "11,5"), "a.xml: .*'11,5'"),
        ("a.xml", VOC[:-5], "a.xml: .*line 1"),
        ("a.xml", VOC.replace("xmax", "x2"), "lacks 'xmax'"),
        ("a.json", "[]", "COCO file that names them"),
    ],
)
def test_unclear_labels_are_refused_by_name(tmp_path, name, text, message):
    lay_out(tmp_path, "images/a.png", **{name.replace("/", "__").replace(".", "_"): text})
    with pytest.raises(TectumError, match=message):
        read_boxes(tmp_path / name.split("/")[0])


def test_a_format_that_is_not_read_is_named(tmp_path):
    with pytest.raises(TectumError, match="LabelMe"):
        open_clips(lay_out(tmp_path, "a.png", a_json='{"shapes": [{"shape_type": "x"}]}'), "train")


def test_labelled_frames_are_a_clip_with_its_rate(tmp_path):
    lay_out(
        tmp_path, "images/0.png", labels__0_txt=YOLO, seqinfo_ini="[Sequence]\r\nframeRate=14\r\n"
    )
    for at, (image, _) in enumerate(simulate(frames=9)):
        cv2.imwrite(tmp_path / f"images/{at}.png", image)
    (clip,), _ = open_clips(tmp_path, "train")
    assert (clip.stills, clip.frames.fps) == (False, 14)
    assert open_clips(tmp_path, "train", fps=5).main[0].frames.fps == 5
    (tmp_path / "images/4.png").unlink()
    assert open_clips(tmp_path, "train").main[0].stills


@pytest.mark.parametrize("as_stack", [False, True])
def test_thermal_frames_keep_their_contrast_and_do_not_flicker(tmp_path, as_stack):
    counts = (
        np.random.default_rng(0).normal(7200, 3, (4, 40, 40)) + 200 * np.arange(4)[:, None, None]
    )
    counts[::2, :8, :8] += 150
    pages = [Image.fromarray(page) for page in counts.astype(np.uint16)]
    if as_stack:
        pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    for at, page in enumerate([] if as_stack else pages):
        page.save(tmp_path / f"{at}.png")
    images = np.array(
        [frame.image for frame in open_frames(tmp_path / "a.tif" if as_stack else tmp_path)]
    )
    scenes = images[:, 10:].mean(axis=(1, 2, 3))
    assert len(images) == 4 and np.ptp(scenes) < 3
    assert images[2, :8, :8].mean() > scenes[2] + 200


def test_lists_name_clips_by_their_folders(tmp_path):
    table = "frame,x,y,w,h,label\n0,1,1,5,5,car\n"
    files = {f"{name}__boxes_csv": table for name in "ab"} | {"train_txt": "a", "test_txt": "b"}
    lay_out(tmp_path, "a/images/0.png", "b/images/0.png", **files)
    assert paths(open_clips(tmp_path, "train").main, tmp_path) == ["a/images/0.png"]


def test_a_thermal_video_keeps_its_contrast(tmp_path):
    counts = np.full((40, 40), 7200, np.uint16)
    counts[:8, :8] += 40
    with av.open(tmp_path / "a.mkv", "w") as file:
        stream = file.add_stream("ffv1", rate=9, width=40, height=40, pix_fmt="gray16le")
        file.mux(stream.encode(av.VideoFrame.from_ndarray(counts, "gray16le")) + stream.encode())
    (frame,) = open_frames(tmp_path / "a.mkv")
    assert frame.image[0, 0, 0] > frame.image[20, 20, 0] + 60


def test_a_data_yaml_is_only_what_it_names_wherever_that_lies(tmp_path):
    settings = "path: ../sets/x\ntrain: images/a\nval: images/a\nnames: [car]"
    files = {"sets__x__labels__a__1_txt": YOLO, "work__labels__2_txt": YOLO}
    lay_out(
        tmp_path, "sets/x/images/a/1.png", "work/images/2.png", work__cars_yaml=settings, **files
    )
    (clip,), validation = open_clips(tmp_path / "work/cars.yaml", "train")
    assert (paths([clip], tmp_path), validation) == (["sets/x/images/a/1.png"], [])
    assert clip.boxes.label.tolist() == ["car"]
