"""The on-board program on raw video, as a process of its own, against the UDP system's RTL."""

import json
import subprocess

import numpy as np
import pytest

from tectum.exporting import FIRMWARE_FILE, export
from tectum.video.convnet.quantiser import quantise
from tectum.video.scene.model import FrameSettings, WholeFrameModel
from tectum_firmware.scene.tracker import Tracker, Tracking
from tectum_firmware.video.looks import looks_of
from tectum_firmware.video.pictures import RawPicture
from tectum_sim.cases.graphs import GraphWriter
from tectum_sim.cases.networks import graph_of, with_tiny_convnet

SIZE = 96, 64
FRAMES = np.random.default_rng(0).integers(0, 256, (1, 96 * 64 * 3 // 2), np.uint8).repeat(4, 0)


@pytest.fixture(scope="module")
def model():
    """Seeded weights. A frame takes two tiles."""
    net = GraphWriter((8, 32, 32), 0)
    maps = net.node("Tanh", net.convolve(net.input, 8, (4, 4), strides=(4, 4), pads=(0, 0, 0, 0)))
    tiles = np.random.default_rng(0).integers(-128, 128, (8, 32, 32, 8), np.int8)
    network = quantise(graph_of(net.model(net.convolve(maps, 7, (1, 1)))), tiles)
    return WholeFrameModel(("a", "b"), FrameSettings(0.5, 0, 999, has_motion=True), network)


@pytest.fixture
def command(python, model, tmp_path, simulated):
    manifest = export(model.to_file(), tmp_path, with_tiny_convnet("zedboard"))
    with simulated("udp", manifest) as (url, _):
        yield [python, tmp_path / FIRMWARE_FILE, tmp_path, "--link", url]


def test_a_pipe_gives_the_cpus_objects_with_the_keys_of_video_run(command, model):
    done = subprocess.run(
        [*command, "--size", "96x64"], input=FRAMES.tobytes(), capture_output=True
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    finder, tracker, wanted = model.finder(30), Tracker(2, Tracking.of_video(30)), []
    for frame, data in enumerate(FRAMES):
        found = finder(picture := RawPicture(data, SIZE, "yuv420p"))
        seen = tracker(found, 0.5, looks_of(picture, found))
        wanted += [(frame, *x.centre - x.size / 2, *x.size, x.score, x.track) for x in seen]
    assert len(wanted) > 8, done.stderr
    assert list(lines[0]) == ["frame", "x", "y", "w", "h", "label", "score", "track"]
    numbers = [[value for key, value in line.items() if key != "label"] for line in lines]
    np.testing.assert_allclose(numbers, wanted, atol=0.06)
    assert json.loads(done.stderr.splitlines()[-1])["frames"] == 4


def test_an_autopilot_is_told_of_the_target(command, autopilot, tmp_path):
    FRAMES.tofile(tmp_path / "raw")
    options = ["--size", "96x64", "--frames", tmp_path / "raw", "--fps", "2"]
    options += ["--mavlink", autopilot.address, "--fov", "60", "--target", "a"]
    done = subprocess.run([*command, *options], capture_output=True, text=True, check=True)
    counts = json.loads(done.stderr.splitlines()[-1])
    assert counts["frames"] + counts["frames_skipped"] == 4
    assert '"a"' in done.stdout
    assert max(abs(message.angle_x) for message in autopilot.messages()) < 0.53


def test_a_missing_or_wrong_size_is_named(command):
    for options, cause in ([], b"--size"), (["--size", "640x480"], b"No whole frame"):
        done = subprocess.run([*command, *options], input=FRAMES.tobytes(), capture_output=True)
        assert done.returncode == 1 and cause in done.stderr and b"Traceback" not in done.stderr
