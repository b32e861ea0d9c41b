import json
from dataclasses import replace

import numpy as np
import pytest

from tectum.boards import find_board
from tectum.errors import TectumError
from tectum.events.fpga.fit import is_roomy
from tectum.events.fpga.spare import built_params, with_spare_classes
from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum.events.training import train, train_arrays
from tectum.exporting import export, hardware_params, rom_writes
from tectum_sim.cases.random_model import random_model

BOARD = find_board("zedboard")
PAPER = EventParams(Sensor(50, 44), 2, depth=6, words=50, class_window=900, neighbour_us=0)
BOX = replace(
    PAPER,
    crop=(1, 1, 48, 42),
    hot_pixel_mask=True,
    refractory_us=0,
    count_window=700,
    count_bits=3,
    polarity=True,
    words=64,
    cells=(2, 1),
    weight_bits=7,
    detector="box",
    detect_window=333,
)


def project(params, folder, spare=None):
    model = with_spare_classes(random_model(params).to_file(), BOARD, spare)
    return export(model, folder, self_test=False)


@pytest.mark.parametrize("params", [PAPER, BOX], ids=["paper", "box"])
def test_a_model_with_a_class_more_fits_the_project(lines, tmp_path, params):
    built = project(params, tmp_path / "project")
    model = train_arrays(*lines(range(4)), like=tmp_path / "project")
    needs = export(model, tmp_path / "roms", self_test=False)
    assert needs["shape"] == built["shape"] and len(model.classes) == 3
    assert all(built["capacity"][name] >= size for name, size in needs["capacity"].items())
    recordings, _, classes = lines([50])
    assert list(model.predict(recordings)) == list(classes)


def test_spare_classes_size_the_hardware_and_leave_the_roms_alone(tmp_path):
    assert hardware_params(project(BOX, tmp_path / "roomy")).classes == 5
    assert hardware_params(project(BOX, tmp_path / "tight", 0)).classes == 2
    assert np.array_equal(rom_writes(tmp_path / "roomy"), rom_writes(tmp_path / "tight"))


def test_no_class_is_added_that_would_crowd_the_board():
    board = find_board("ulx3s-25f")
    most = max(n for n in range(2, 100) if is_roomy(replace(BOX, classes=n), board))
    model = random_model(replace(BOX, classes=most - 1)).to_file()
    assert built_params(with_spare_classes(model, board)).classes == most


@pytest.mark.parametrize(
    ("spare", "options", "message"),
    [
        (0, {}, "3 classes, and the project has room for 2"),
        (1, {"settings": {"trees": 2}}, "built with trees = 1"),
        (1, {"settings": {"neighbour_us": 500}}, "built with neighbour_us = 0"),
        (1, {"preset": "paper-fpga"}, "models of preset default"),
        (1, {"sensor": "64x64"}, "the project is built for 50x44"),
    ],
)
def test_what_would_need_a_new_bitstream_is_refused(
    lines_folder, tmp_path, spare, options, message
):
    project(BOX, tmp_path, spare)
    with pytest.raises(TectumError, match=message):
        train(lines_folder, like=tmp_path, **options)


def test_a_video_project_is_refused(lines_folder, tmp_path):
    manifest = project(BOX, tmp_path) | {"engine": "video"}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(TectumError, match="is for video"):
        train(lines_folder, like=tmp_path)
