import pytest

from tectum.errors import TectumError
from tectum.files.splits import choose, part_of, parts_by_folder, read_list


@pytest.mark.parametrize(
    ("part", "names"),
    [
        ("train", "train Train n-cars_train train2017 train_a training_set trials_to_train"),
        ("val", "val valid validation instances_val2017"),
        ("test", "test Testing VisDrone2019-DET-test-dev test_b"),
        (None, "train_station interval latest contest valley"),
    ],
)
def test_names_of_parts(part, names):
    assert {part_of(name) for name in names.split()} == {part}


def test_train_is_a_part_only_beside_another():
    assert parts_by_folder([("train", "a"), ("car", "a")]) == {}
    assert parts_by_folder([("x", "train"), ("x", "val")])["x", "train"] == ("train", 2)
    assert parts_by_folder([("test", "a"), ("day1",)]) == {("test", "a"): ("test", 1)}


def test_what_each_purpose_takes(capsys):
    parts = ["test", "train", None, "val"]
    assert choose(parts, "train", "set", "clips") == ([1, 2], [3])
    assert "never the test part" in capsys.readouterr().err
    assert choose(parts, "test", "set", "clips").main == [0]
    assert choose(parts[1:], "test", "set", "clips").main == [2]
    with pytest.raises(TectumError, match="none to train on"):
        choose(["test"], "train", "set", "clips")


def test_a_list_as_windows_saves_it(tmp_path):
    (tmp_path / "a").write_text('\ufeffimg\\a.png \r\n\r\n"b, c.png",\r\n', newline="")
    assert read_list(tmp_path / "a") == ["img/a.png", "b, c.png"]
