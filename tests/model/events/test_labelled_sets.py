import numpy as np
import pytest

import tectum
from tectum.errors import TectumError
from tectum.events.data.dataset import open_dataset
from tectum.events.formats import source
from tectum.events.stream import make_events

BOXES, SPANS = "t_us,x,y,w,h,label\n", "t_start_us,t_end_us,label\n"


def lay_out(root, files):
    """A recording has an event every 10 us, for a millisecond."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (root / name).write_text(content)
        else:
            events = make_events(np.arange(0, 1000, 10), 3, 4, 1)
            np.save(root / name, events if content is None else content)
    return root


def pieces(dataset):
    """Each one's file, class, and first and last time."""
    labelled = zip(dataset.recordings, dataset.labels, strict=True)
    return [
        (r.path.stem, dataset.classes[label], *r.read()["t_us"][[0, -1]]) for r, label in labelled
    ]


@pytest.mark.parametrize("val", ["val", "valid"])
def test_parts_as_folders(tmp_path, val):
    lay_out(
        tmp_path,
        {f"{part}/{kind}/{part}.npy": None for part in ("train", val, "test") for kind in "ab"},
    )
    dataset = open_dataset(tmp_path, "train")
    assert [piece[:2] for piece in pieces(dataset)] == [("train", "a"), ("train", "b")]
    assert {piece[0] for piece in pieces(dataset.validation)} == {val}
    assert {piece[0] for piece in pieces(open_dataset(tmp_path, "test"))} == {"test"}


def test_training_scores_the_validation_part_and_does_not_learn_from_it(lines, tmp_path):
    recordings, labels, classes = lines(range(4), events=600)
    for at, (events, label) in enumerate(zip(recordings, labels, strict=True)):
        wrong = classes[label - 1]
        lay_out(
            tmp_path, {f"train/{classes[label]}/{at}.npy": events, f"val/{wrong}/{at}.npy": events}
        )
    model = tectum.events.train(tmp_path, preset="paper-fpga", settings={"words": 40})
    notes = model.parameters["notes"]
    assert (notes["validation_accuracy"], notes["validation_samples"]) == (0, 12)


def test_dvs_gesture_with_its_lists_and_its_names(tmp_path):
    table = "class,startTime_usec,endTime_usec\r\n1,100,300\r\n2,500,990\r\n"
    files = {f"user{n}.npy": None for n in "123"} | {f"user{n}_labels.csv": table for n in "123"}
    files |= {"trials_to_train.txt": "user1.npy\n", "trials_to_test.txt": "user2.npy\n"}
    lay_out(tmp_path, files | {"gesture_mapping.csv": "action,label\nclap,1\nwave ,2\n"})
    assert pieces(open_dataset(tmp_path, "train")) == [
        ("user1", "clap", 100, 290),
        ("user1", "wave", 500, 980),
    ]
    assert {piece[0] for piece in pieces(open_dataset(tmp_path, "test"))} == {"user2"}


@pytest.mark.parametrize(
    "name", ["a.labels.csv", "a_labels.csv", "labels.csv", "a.csv", "a.boxes.csv"]
)
@pytest.mark.parametrize("block", [1, 7, 1000])
def test_spans_in_any_order_and_across_blocks(tmp_path, monkeypatch, name, block):
    monkeypatch.setattr(source, "BLOCK_RECORDS", block)
    lay_out(tmp_path, {"a.npy": None, name: SPANS + "400,600,y\n0,400,x\n550,900,x\n"})
    dataset = open_dataset(tmp_path, "train")
    expected = [("a", "x", 0, 390), ("a", "y", 400, 590), ("a", "x", 550, 890)]
    assert pieces(dataset) == pieces(dataset) == expected


def test_boxes_name_the_classes_and_cut_a_recording(tmp_path):
    table = BOXES + "0,0,0,9,9,cup\n300,0,0,9,9,cup\n300,0,0,5,5,pen\n600,0,0,9,9,pen\n"
    lay_out(tmp_path, {"monday/a.npy": None, "monday/a.boxes.csv": table, "background/b.npy": None})
    dataset = open_dataset(tmp_path, "train")
    assert pieces(dataset) == [
        ("b", "background", 0, 990),
        ("a", "cup", 0, 590),
        ("a", "pen", 600, 990),
    ]
    merged = open_dataset(tmp_path, "train", rename={"cup": "thing", "pen": "thing"})
    assert pieces(merged)[1:] == [("a", "thing", 0, 990)]


def test_one_word_for_every_box_leaves_the_classes_to_the_folders(tmp_path):
    for kind in "ab":
        lay_out(tmp_path, {f"{kind}/1.npy": None, f"{kind}/boxes.csv": BOXES + "0,0,0,9,9,object"})
    assert open_dataset(tmp_path, "train").classes == ("a", "b")


@pytest.mark.parametrize("time", ["t", "ts"])
def test_prophesees_boxes_end_where_labels_stop(tmp_path, time):
    fields = [(time, "u8"), *((name, "f4") for name in "xywh"), ("class_id", "u1")]
    rows = np.array([(t_us, 1, 2, 5, 6, 1) for t_us in (300, 400, 500, 900)], fields)
    files = {"train/a_td.npy": None, "train/a_bbox.npy": rows}
    dataset = open_dataset(
        lay_out(tmp_path, files | {"label_map_dictionary.json": '{"1": "car"}'}), "train"
    )
    assert dataset.classes == ("car",)
    widths = dataset.boxes[0].at(np.array([0, 300, 550, 800, 950]))[:, 2]
    np.testing.assert_array_equal(widths, [np.nan, 5, 5, np.nan, 5])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"d/a.labels.csv": SPANS + "5000,6000,x\n"}, "own clock"),
        ({"d/a.labels.csv": SPANS + "500,100,x\n"}, "line 2: a span must end after"),
        ({"d/a.labels.csv": SPANS + "0.001,0.002,x\n"}, "whole number"),
        (
            {"d/a.labels.csv": SPANS + "0,900,x\n", "d/b.npy": None},
            "No label names the class of .*b.npy",
        ),
        (
            {"d/a.labels.csv": SPANS + "0,900,x\n", "d/a.boxes.csv": BOXES},
            "label the same recording",
        ),
        ({"d/a_bbox.npy": np.zeros((2, 4))}, "Prophesee's boxes"),
    ],
)
def test_unclear_labels_are_refused(tmp_path, files, message):
    with pytest.raises(TectumError, match=message):
        open_dataset(lay_out(tmp_path, {"d/a.npy": None} | files), "train")


def test_one_class_filed_by_day_is_still_that_class(tmp_path):
    for day in "monday", "tuesday":
        lay_out(tmp_path, {f"{day}/1.npy": None, f"{day}/boxes.csv": BOXES + "0,0,0,9,9,drone"})
    assert open_dataset(tmp_path, "train").classes == ("drone",)
