"""However a command ends, and wherever it is told to write, what the user has stays."""

import csv
import io
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from tectum.events.stream import make_events
from tectum.video.data.frames import open_frames
from tectum.video.model import VideoModel
from tectum.video.simulator import simulate, write_scene

PROGRAM = Path(sys.executable).with_name("tectum")
FRAMES = 50


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It accepts every candidate, so that every frame has rows."""
    stored = VideoModel.load(Path(__file__).parents[1] / "stored_models/video-1.tectum")
    head = replace(stored.head, background=None)
    settings = replace(stored.settings, threshold=0, budget=8)
    path = tmp_path_factory.mktemp("model") / "model.tectum"
    replace(stored, classes=("other", *stored.classes), head=head, settings=settings).save(path)
    return path


def stream_of(fps):
    content, images = io.BytesIO(), [image for image, _ in simulate(frames=FRAMES)]
    with av.open(content, "w", "mpegts") as file:
        height, width, _ = images[0].shape
        stream = file.add_stream(
            "libx264", fps, {"tune": "zerolatency"}, width=width, height=height
        )
        for image in images:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        file.mux(stream.encode())
    return content.getvalue()


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def start(model, source, folder, *options):
    outputs = ["-o", "found.csv", "--video", "found.mp4", "--save-chips", "chips"]
    command = [PROGRAM, "video", "run", model, source, *outputs, *options]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)


def wait_for_frame(frame, run, folder):
    deadline = time.monotonic() + 120
    while not any(int(row["frame"]) >= frame for row in rows(folder / "chips/chips.csv")):
        assert run.poll() is None and time.monotonic() < deadline
        time.sleep(0.1)
    time.sleep(1)


def assert_kept(frames, folder):
    assert int(rows(folder / "found.csv")[-1]["frame"]) + 1 >= frames
    assert open_frames(folder / "found.mp4").length() >= frames
    chips = rows(folder / "chips/chips.csv")
    assert int(chips[-1]["frame"]) + 1 >= frames
    assert cv2.imread(folder / "chips" / chips[-1]["file"]) is not None


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_stalled_camera_run_keeps_its_frames(model, name, tmp_path):
    os.mkfifo(tmp_path / "camera")
    with start(model, "camera", tmp_path) as run, (tmp_path / "camera").open("wb") as camera:
        camera.write(stream_of(25))
        camera.flush()
        wait_for_frame(FRAMES - 2, run, tmp_path)
        run.send_signal(signal.Signals[name])
        assert run.wait(10) == (-signal.SIGKILL if name == "SIGKILL" else 0), run.stderr.read()
    # A stream's last frame stays with its reader until the next starts, and so does an MP4's.
    assert_kept(FRAMES - (2 if name == "SIGKILL" else 1), tmp_path)


def test_a_camera_that_drops_leaves_its_frames(model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        url = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        with start(model, url, tmp_path, "--reopen", "0") as run:
            with server.accept()[0] as camera:
                camera.sendall(stream_of(25))
                wait_for_frame(FRAMES - 2, run, tmp_path)
                camera.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            assert "has dropped" in run.communicate(timeout=30)[1] and run.returncode == 1
    assert_kept(FRAMES - 2, tmp_path)


def test_chips_of_two_runs_do_not_mix(tectum, model, tmp_path):
    write_scene(tmp_path, frames=12)
    command = "video", "run", model, tmp_path / "video.mp4", "--save-chips", tmp_path / "chips"
    tectum.json(*command)
    (tmp_path / "chips/mine.jpg").touch()
    tectum.json(*command, "--frames", 3)
    listed = {row["file"] for row in rows(tmp_path / "chips/chips.csv")}
    assert {path.name for path in (tmp_path / "chips").glob("*.jpg")} == listed | {"mine.jpg"}
    (tmp_path / "chips/000099-0.jpg").touch()
    assert "000099-0.jpg is not Tectum's" in tectum.fails(*command)


@pytest.mark.parametrize(
    "command",
    [
        "events train data -o data/Train/a/0.npy",
        "events train data -o data/Test/a/0.npy",
        "events train data -o data/Train/a/boxes.csv",
        "events eval model data --report data/Test/a/1.txt",
        "events import data/Train/a -o data/Train/a/0.npy",
        "video train stills -o stills/images/0.png",
        "video eval model stills --plot stills/images/0.png",
        "video run model stills -o stills/boxes.csv",
    ],
)
def test_no_output_replaces_an_input(tectum, model, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in map(Path, ["data/Train/a", "data/Test/a", "stills/images"]):
        folder.mkdir(parents=True)
    for half in ("Train", "Test"):
        np.save(f"data/{half}/a/0.npy", make_events([1, 2], 3, 4, 1))
    Path("data/Test/a/1.txt").write_text("1 2 3 1\n")
    Path("data/Train/a/boxes.csv").write_text("t_us,x,y,w,h,label\n0,0,0,9,9,a\n")
    Path("stills/boxes.csv").write_text("image,x,y,w,h,label\n0.png,0,0,9,9,a\n")
    cv2.imwrite("stills/images/0.png", np.zeros((32, 32, 3), np.uint8))
    Path("model").symlink_to(model)
    before = Path(command.split()[-1]).read_bytes()
    assert "is also an input" in tectum.fails(*command.split())
    assert Path(command.split()[-1]).read_bytes() == before
