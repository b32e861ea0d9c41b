import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.events.data.dataset import open_dataset
from tectum.events.stream import Sensor, make_events
from tectum_sim.cases import encoders


def record(root, *names, x=3, y=4, encode=None):
    by_suffix = {".bin": encoders.nmnist, ".dat": encoders.dat, ".csv": encoders.by_tectum}
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (encode or by_suffix[path.suffix])(path, make_events([1, 2], x, y, 1))


def names(dataset):
    return [recording.path.name for recording in dataset.recordings]


@pytest.mark.parametrize(
    ("train", "test"),
    [("Train", "Test"), ("Train/Train", "Test/Test"), ("set/n-cars_train", "set/n-cars_test")],
)
def test_published_halves_are_chosen_aloud(tmp_path, capsys, train, test):
    record(tmp_path, f"{train}/0/a.bin", f"{train}/1/b.bin", f"{test}/0/c.bin", f"{test}/1/d.bin")
    assert names(open_dataset(tmp_path, "train")) == ["a.bin", "b.bin"]
    assert names(open_dataset(tmp_path, "test")) == ["c.bin", "d.bin"]
    assert "Taking the test part" in capsys.readouterr().err


def test_classes_may_be_called_train_and_test(tmp_path):
    record(tmp_path, "train/a.bin", "test/b.bin")
    assert open_dataset(tmp_path, "train").classes == ("test", "train")


def test_ncaltech101_with_its_annotations(tmp_path):
    record(tmp_path, "Caltech101/ant/image_0001.bin", "Caltech101/yak/image_0001.bin")
    annotation = tmp_path / "Caltech101_annotations/ant/annotation_0001.bin"
    annotation.parent.mkdir(parents=True)
    np.array([2, 5, 10, 20, 40, 20, 40, 60, 10, 60, 10, 20, 2, 9], "<i2").tofile(annotation)
    dataset = open_dataset(tmp_path, "train")
    assert dataset.classes == ("ant", "yak")
    assert dataset.boxes[0].at(np.array([5]), "ant").tolist() == [[10, 20, 30, 40]]
    assert dataset.boxes[1] is None


def test_order_is_natural_and_strays_are_left_out(tmp_path):
    record(tmp_path, "c10/r10.bin", "c10/r9.bin", "c9/day/r1.bin", "__MACOSX/c9/r1.bin")
    for stray in (".DS_Store", "._r9.bin", "Thumbs.db", "README.txt", "log.txt"):
        (tmp_path / stray).write_text("stray")
        (tmp_path / "c10" / stray).write_text("stray")
    dataset = open_dataset(tmp_path, "train")
    assert (dataset.classes, names(dataset)) == (("c9", "c10"), ["r1.bin", "r9.bin", "r10.bin"])
    assert dataset.labels.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("name", "message"),
    [("b/.DS_Store", "b is empty"), ("a/2.csv", "2.csv is empty"), ("a/2.bin", "2.bin is empty")],
)
def test_empty_class_or_recording_is_refused(tmp_path, name, message):
    record(tmp_path, "a/1.csv")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    with pytest.raises(TectumError, match=message):
        open_dataset(tmp_path, "train")


def test_folder_of_one_class_is_no_data_set(tmp_path):
    record(tmp_path, "1.bin")
    with pytest.raises(TectumError, match="no class folders"):
        open_dataset(tmp_path, "train")


def test_sensor_is_the_extent_of_the_whole_set(tmp_path, capsys):
    record(tmp_path, "a/1.dat", x=119)
    record(tmp_path, "b/1.dat", y=99)
    assert open_dataset(tmp_path, "train").sensor() == (120, 100)
    assert "120x100" in capsys.readouterr().err
    assert open_dataset(tmp_path, "train", sensor="240x180").sensor() == (240, 180)


def test_two_cameras_are_refused(tmp_path):
    record(tmp_path, "a/1.aedat", encode=encoders.davis)
    record(tmp_path, "b/1.aedat", encode=encoders.dvs128)
    with pytest.raises(TectumError, match=r"240x180 .* 128x128"):
        open_dataset(tmp_path, "train").sensor()


def test_labels_follow_the_models_classes(tmp_path):
    record(tmp_path, "b/1.bin", "c/1.bin")
    dataset = open_dataset(tmp_path, "test")
    assert dataset.for_model(("c", "a", "b"), Sensor(9, 9)).labels.tolist() == [2, 0]
    with pytest.raises(TectumError, match="class 'c'"):
        dataset.for_model(("a", "b"), Sensor(9, 9))


def test_a_class_name_in_two_unicode_forms_is_one_class(tmp_path):
    record(tmp_path, "caf\u00e9/1.bin", "cafe\u0301/2.bin", "tea/1.bin")
    dataset = open_dataset(tmp_path, "train")
    assert (dataset.classes, dataset.labels.tolist()) == (("caf\u00e9", "tea"), [0, 0, 1])


def test_a_class_name_in_latin_1_is_refused(tmp_path):
    record(tmp_path, "caf\udce9/1.bin", "tea/1.bin")
    with pytest.raises(TectumError, match=r"caf\\xe9 is not UTF-8"):
        open_dataset(tmp_path, "train")
