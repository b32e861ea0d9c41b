"""Whole-frame video models, from training or importing to the board: `scene` and a YOLO."""

import csv

import numpy as np
import onnxruntime
import pytest
import torch

from tectum import load
from tectum.video.attention.retina import ImagePyramid
from tectum.video.convnet.from_torch import onnx_of
from tectum.video.data.frames import open_frames
from tectum.video.model import VideoModel
from tectum.video.scene.picture import HostPicture
from tectum.video.simulator import write_scene
from tectum_firmware.video.yolo_finder import letter_boxed
from tectum_sim.cases.architectures import YoloV5n, YoloV8n, settled


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for seed in range(3):
        write_scene(folder / "train" / str(seed), seed, frames=12)
    write_scene(folder / "new", 10, frames=20)
    return folder


@pytest.fixture(scope="module")
def model(scenes, tectum):
    path, options = scenes / "scene.tectum", ["--steps", 250]
    assert (
        tectum.json("video", "train", scenes / "train", "-o", path, *options)["preset"] == "scene"
    )
    return path


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_it_finds_and_follows_the_objects_of_a_new_scene(tectum, scenes, model, tmp_path):
    tectum.json("video", "run", model, scenes / "new/video.mp4", "-o", found := tmp_path / "a.csv")
    scored = tectum.json("video", "score", scenes / "new/boxes.csv", found)
    assert scored["nmotda"] > 0.7
    assert 6 <= len({row["track"] for row in rows(found)}) <= 12
    evaluated = tectum.json("video", "eval", model, scenes / "new")
    assert evaluated["nmotda"] == pytest.approx(scored["nmotda"])
    assert evaluated["layers"][-1]["snr_db"] > 20


def test_a_frame_of_twice_the_size_gives_the_same_boxes_at_twice_the_size(scenes, model):
    images = [frame.image for frame in open_frames(scenes / "new/video.mp4")][:6]
    small, large = (
        np.array([[row[key] for key in "xywh"] for row in load(model).run(frames)])
        for frames in (images, [image.repeat(2, 0).repeat(2, 1) for image in images])
    )
    assert len(small) > 20
    np.testing.assert_allclose(large, 2 * small, atol=0.3)


def test_fine_tuning_starts_from_the_model_and_adds_a_class(tectum, scenes, model, tmp_path):
    command = ["video", "train", scenes / "new", "-o", tuned := tmp_path / "b", "--from", model]
    assert "has preset scene" in tectum.fails(*command, "--preset", "compact")
    done = tectum.run(*command, "--steps", 1, "--rename", "car=bus")
    assert "forget" in done.stderr and load(tuned).classes == ("car", "person", "bus")
    people = tectum.json("video", "eval", tuned, scenes / "new", "--threshold", 0.4)
    assert people["object_confusion"]["person"]["person"] > 40


def yolo_file(network, folder, names=None):
    torch.manual_seed(0)
    file = onnx_of(settled(network(2), torch.rand(4, 3, 64, 96)), (3, 64, 96))
    if names:
        file.metadata_props.add(key="names", value=names)
    (folder / "yolo.onnx").write_bytes(file.SerializeToString())
    return folder / "yolo.onnx"


@pytest.mark.parametrize("network", [YoloV5n, YoloV8n])
def test_a_yolo_is_imported_with_its_own_names(tectum, scenes, tmp_path, network):
    file, video = yolo_file(network, tmp_path, "{0: 'cat', 1: 'dog'}"), scenes / "new/video.mp4"
    command = ["video", "import", file, "-o", tmp_path / "y", "--detector-head", "yolo"]
    assert tectum.json(*command, "--calibrate", video)["classes"] == ["cat", "dog"]
    model, picture = VideoModel.load(tmp_path / "y"), next(iter(open_frames(video))).image
    picture = HostPicture(ImagePyramid(picture))
    found = model.finder(0)(picture)
    inputs = {"input": letter_boxed(picture, (64, 96, 3), False)[None]}
    table = onnxruntime.InferenceSession(file).run(None, inputs)[0][0]
    table = table if network is YoloV5n else table.T
    scores = table[:, 5:] * table[:, 4:5] if network is YoloV5n else table[:, 4:]
    assert found.scores.max() == pytest.approx(scores.max(), abs=0.05)
    assert tectum.json("video", "run", tmp_path / "y", video, "--frames", 2)["classified"] == 2


def test_a_yolo_without_the_right_names_is_refused(tectum, scenes, tmp_path):
    command = ["video", "import", yolo_file(YoloV5n, tmp_path), "-o", tmp_path / "y"]
    assert "--calibrate" in tectum.fails(*(command := [*command, "--detector-head", "yolo"]))
    assert "--classes" in tectum.fails(*(command := [*command, "--calibrate", scenes / "new"]))
    (tmp_path / "names.txt").write_bytes("\ufeffa\r\nb\r\nc\r\n".encode())
    assert "2 classes" in tectum.fails(*command, "--classes", tmp_path / "names.txt")
    assert not (tmp_path / "y").exists()
