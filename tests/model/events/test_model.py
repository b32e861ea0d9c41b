from dataclasses import replace

import numpy as np
import pytest

from tectum.boards import BOARDS
from tectum.errors import TectumError
from tectum.events.fpga.authors import import_roms
from tectum.events.fpga.fit import shortfall
from tectum.events.model import EventModel
from tectum.events.params import EventParams
from tectum.events.stages.kd_tree import pack_nodes
from tectum.events.stream import Sensor
from tectum_sim.cases.random_model import random_model

PARAMS = EventParams(Sensor(40, 30), 3, crop=(1, 2, 30, 20), hot_pixel_mask=True, depth=3, words=8)


def test_a_stored_model_opens_whole(tmp_path):
    model = replace(random_model(PARAMS), notes={"preset": "é"}, files_sensor=Sensor(34, 30))
    model.save(tmp_path / "model")
    opened = EventModel.load(tmp_path / "model")
    for name in ("params", "classes", "notes", "files_sensor"):
        assert getattr(opened, name) == getattr(model, name)
    for name in ("trees", "weights", "bias", "landmarks", "hot_pixels"):
        assert np.array_equal(getattr(opened, name), getattr(model, name))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"words": 9}, "words is 9, and must be from 2 to 8"),
        ({"subsample": 3}, "subsample is 3, and must be one of 1, 2, 4"),
        ({"crop": (20, 0, 30, 20)}, "crop's width is 30, and must be from 1 to 20"),
        ({"weight_bits": 49}, "weight_bits is 49, and must be from 2 to 48"),
        ({"detector": "box", "heat_cell": 1, "detect_window": 500}, "must be from 1366"),
    ],
)
def test_impossible_parameters_are_refused(change, message):
    with pytest.raises(TectumError, match=message):
        replace(PARAMS, **change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trees": (pack_nodes(left=[1], right=[1]),)}, "reaches no leaf in 3 levels"),
        ({"trees": (pack_nodes(leaf=[1], word=[8]),)}, "gives word 8"),
        ({"weights": np.full((1, 8, 3), 1 << 15)}, "weights need 17 bits"),
        ({"bias": np.zeros(4, int)}, r"bias have shape \(4,\)"),
    ],
)
def test_contents_that_the_hardware_cannot_hold_are_refused(change, message):
    with pytest.raises(TectumError, match=message):
        replace(random_model(PARAMS), **change)


def test_a_design_that_is_too_large_names_its_memory_and_a_setting_that_fits():
    params, board = EventParams(Sensor(640, 480), 4), BOARDS["zedboard"]
    reason = shortfall(params, board)
    assert "map of times" in reason
    assert reason.endswith("It would fit with downscale = 4.")
    assert shortfall(replace(params, downscale=4), board) is None


def write_mifs(folder, weights=(1, -2, 3, 4), bias=(-5, 6)):
    nodes = pack_nodes(leaf=[0, 1, 1], left=[2, 0, 0], right=[3, 0, 0], word=[0, 1, 0])
    for name, words, bits in (
        ("kd_tree", nodes, 64),
        ("svm_w_bit", weights, 48),
        ("svm_b_bit", bias, 48),
    ):
        lines = "".join(f"{int(word) % 2**bits:0{bits}b}\r\n" for word in words)
        (folder / f"{name}.mif").write_text("\ufeff" + lines + "\r\n")


def test_the_authors_files_hold_one_class_after_another(tmp_path):
    write_mifs(tmp_path)
    model = import_roms(tmp_path)
    assert model.weights.tolist() == [[[1, 3], [-2, 4]]]
    assert (model.bias.tolist(), model.classes) == ([-5, 6], ("0", "1"))


def test_damaged_authors_files_are_refused(tmp_path):
    with pytest.raises(TectumError, match=r"lacks kd_tree\.mif"):
        import_roms(tmp_path)
    write_mifs(tmp_path, weights=(1, 2, 3))
    with pytest.raises(TectumError, match="3 weights do not divide among 2 classes"):
        import_roms(tmp_path)
    for line in "0102", "0101":
        write_mifs(tmp_path)
        with (tmp_path / "svm_b_bit.mif").open("a") as file:
            file.write(line)
        with pytest.raises(TectumError, match=r"svm_b_bit\.mif, line 4"):
            import_roms(tmp_path)
