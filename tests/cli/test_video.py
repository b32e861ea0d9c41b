import csv
import json
import os
import subprocess
import sys
import threading
from itertools import islice

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tectum import load
from tectum.video.data.frames import open_frames
from tectum.video.model import VideoModel
from tectum.video.running import write_run
from tectum.video.samples import source_chips
from tectum.video.simulator import write_scene


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for seed in range(3):
        write_scene(folder / "train" / str(seed), seed, frames=12)
    write_scene(folder / "fixed", 10, frames=20)
    write_scene(folder / "moving", 11, frames=20, moving=True)
    return folder


@pytest.fixture(scope="module")
def model(scenes, tectum):
    path = scenes / "model.tectum"
    result = tectum.json(
        "video", "train", scenes / "train", "-o", path, "--steps", 250, "--preset", "compact"
    )
    assert result["classes"] == ["car", "person"] and result["seconds"] > 0
    return path


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("camera", ["fixed", "moving"])
def test_run_finds_the_objects_of_a_new_scene(tectum, scenes, model, tmp_path, camera):
    found, film, chips = tmp_path / "found.csv", tmp_path / "out.mp4", tmp_path / "chips"
    saver = ["--save-chips", chips, "--chip-classes", "car", "--chip-score", 0.8]
    source = scenes / camera / "video.mp4"
    result = tectum.json("video", "run", model, source, "-o", found, "--video", film, *saver)
    assert (result["frames"], result["camera"]) == (20, camera)
    assert result["detect_fps"] > result["fps"] > 0
    assert list(rows(found)[0]) == ["frame", "x", "y", "w", "h", "label", "score", "track"]
    assert sum(1 for _ in open_frames(film)) == 20
    assert tectum.json("video", "score", scenes / camera / "boxes.csv", found)["nmotda"] > 0.8
    cars = [row for row in rows(found) if row["label"] == "car" and float(row["score"]) >= 0.8]
    saved = [chips / row["file"] for row in rows(chips / "chips.csv")]
    assert len(saved) == len(cars) > 0
    assert sum(path.stat().st_size for path in saved) == result["chip_bytes"]


def test_eval_shows_float_beside_integer(tectum, scenes, model, tmp_path):
    result = tectum.json("video", "eval", model, scenes / "fixed", "--plot", tmp_path / "roc.png")
    assert min(result["accuracy"], result["float_accuracy"], result["nmotda"]) > 0.8
    assert all(layer["snr_db"] > 15 for layer in result["layers"])
    assert cv2.imread(tmp_path / "roc.png") is not None


def test_folders_of_frames_and_of_stills_are_told_apart(scenes, model, tmp_path):
    images = [frame.image for frame in islice(open_frames(scenes / "fixed/video.mp4"), 3)]
    for key, pictures in (("frame", images), ("image", [images[0], images[1][:200]])):
        (tmp_path / key).mkdir()
        for number, picture in enumerate(pictures):
            cv2.imwrite(tmp_path / key / f"{number}.png", picture)
        write_run(model, open_frames(tmp_path / key), tmp_path / "found.csv")
        assert next(iter(rows(tmp_path / "found.csv")[0])) == key


def test_a_live_stream_is_read_until_the_limit(scenes, model, tmp_path):
    frames = islice(open_frames(scenes / "fixed/video.mp4"), 6)
    stream = b"".join(cv2.imencode(".jpg", frame.image)[1].tobytes() for frame in frames)
    os.mkfifo(camera := tmp_path / "camera.mjpeg")
    feeder = threading.Thread(target=camera.write_bytes, args=(stream,), daemon=True)
    feeder.start()
    result = write_run(model, open_frames(camera), limit=5)
    assert result["frames"] == 5 and result["objects"] > 0


def test_running_needs_no_pytorch(scenes, model):
    script = "import sys; sys.modules['torch'] = None; from tectum_cli.main import main; main()"
    command = [sys.executable, "-c", script, "video"]
    ran = [*command, "run", model, scenes / "fixed/video.mp4", "--frames", "2", "--json"]
    assert json.loads(subprocess.check_output(ran))["frames"] == 2
    trained = [*command, "train", scenes / "train", "-o", scenes / "other"]
    assert b"tectum[video]" in subprocess.run(trained, capture_output=True).stderr


def test_an_imported_network_classifies(tectum, scenes, tmp_path):
    """It calls a chip red when its V is high."""
    weights = np.array([[0, 0, -9], [0, 0, 9]], np.float32).reshape(2, 3, 1, 1)
    constants = {"w": weights, "b": np.array([3, -3], np.float32)}
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["x", "w", "b"], ["maps"]),
            helper.make_node("GlobalAveragePool", ["maps"], ["means"]),
            helper.make_node("Flatten", ["means"], ["y"]),
        ],
        "red",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 6, 6])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 2])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    onnx.save(helper.make_model(graph), network := tmp_path / "red.onnx")
    command = ["video", "import", network, "-o", tmp_path / "red.tectum", "--classes"]
    assert "2 outputs" in tectum.fails(*command, "a,b,c")
    assert tectum.json(*command, "background,red")["classes"] == ["red"]
    picture = np.full((200, 300, 3), 120, np.uint8)
    picture[40:56, 50:66], picture[120:136, 200:216] = (0, 0, 200), (200, 0, 0)
    cv2.imwrite(tmp_path / "two.png", picture)
    imported = VideoModel.load(tmp_path / "red.tectum")
    write_run(imported.to_file(), open_frames(tmp_path / "two.png"), tmp_path / "found.csv")
    found = rows(tmp_path / "found.csv")
    assert found and all(30 < float(row["x"]) < 66 and row["label"] == "red" for row in found)
    chips = source_chips(scenes / "train", imported.settings, imported.framing, 33)
    assert chips.shape == (33, 6, 6, 3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--pathways", "links"], "motion or the form"),
        (["--threshold", "2"], "from 0 to 1"),
        (["--save-chips", "{folder}/chips", "--chip-classes", "boat"], "no class 'boat'"),
    ],
)
def test_a_refused_run_writes_nothing(tectum, scenes, model, tmp_path, options, cause):
    options = [option.format(folder=tmp_path) for option in options]
    source = scenes / "fixed/video.mp4"
    assert cause in tectum.fails("video", "run", model, source, "-o", tmp_path / "a.csv", *options)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_rtl_gives_the_same_boxes(tectum, scenes, model, tmp_path):
    command = ["video", "run", model, scenes / "fixed/video.mp4", "--frames", 2, "--budget", 8]
    for on in ("cpu", "rtl"):
        tectum.json(*command, "--on", on, "-o", tmp_path / f"{on}.csv")
    assert rows(tmp_path / "cpu.csv") == rows(tmp_path / "rtl.csv") != []


def test_the_front_door_gives_the_rows_of_the_command(tectum, scenes, model, tmp_path):
    source, loaded = scenes / "fixed" / "video.mp4", load(model)
    tectum.json("video", "run", model, source, "-o", tmp_path / "found.csv")
    written = rows(tmp_path / "found.csv")
    assert [{k: str(v) for k, v in row.items()} for row in loaded.run(source)] == written != []

    pictures = [frame.image for frame in open_frames(source)]
    found = max(loaded.run(pictures), key=lambda row: row["score"])
    x, y, w, h = (round(found[name]) for name in "xywh")
    assert loaded.predict([pictures[found["frame"]][y : y + h, x : x + w]]) == [found["label"]]
    assert loaded.scores([source]).min() > 0.5
