import json
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tectum.events.params import EventParams
from tectum.events.stream import Sensor, make_events
from tectum.video.model import VideoModel
from tectum.video.simulator import simulate
from tectum_sim.cases.random_model import random_model

PARAMS = EventParams(
    Sensor(32, 24),
    2,
    count_window=128,
    depth=3,
    words=8,
    class_window=128,
    detector="box",
    detect_window=128,
    expiry_us=400_000,
)


@pytest.fixture(scope="session")
def event_model(tmp_path_factory):
    """It finds something in every window, and its names would be markup in a careless page."""
    model, path = random_model(PARAMS), tmp_path_factory.mktemp("model") / "events.tectum"
    classes = "<img src=x onerror=document.title=1>", '=ü,"<b>'
    replace(model, classes=classes, landmarks=model.landmarks | True).save(path)
    return path


@pytest.fixture(scope="session")
def events():
    random = np.random.default_rng(0)
    x, y, p = random.integers((20, 2, 0), (30, 9, 2), (3000, 3)).T
    return make_events(10**9 + 100 * np.arange(3000), x, y, p)


@pytest.fixture(scope="session")
def video_model(tmp_path_factory):
    """It accepts every candidate, so that every frame has rows."""
    stored = VideoModel.load(Path(__file__).parents[1] / "stored_models/video-1.tectum")
    head = replace(stored.head, background=None)
    settings = replace(stored.settings, threshold=0, budget=8)
    path = tmp_path_factory.mktemp("model") / "video.tectum"
    replace(stored, classes=("other", *stored.classes), head=head, settings=settings).save(path)
    return path


@pytest.fixture(scope="session")
def images():
    return [image[::3, ::3].copy() for image, _ in simulate(frames=20)]


class Started(subprocess.Popen):
    """The command with `--json`, whose `rows` and `remarks` grow as it prints them."""

    def __init__(self, *arguments, stdout=subprocess.PIPE):
        command = [Path(sys.executable).with_name("tectum"), *map(str, arguments), "--json"]
        super().__init__(command, stdin=subprocess.PIPE, stdout=stdout, stderr=subprocess.PIPE)
        self.rows, self.remarks = [], []
        self._readers = [
            threading.Thread(target=kept.extend, args=[map(parse, stream or ())], daemon=True)
            for kept, parse, stream in (
                (self.rows, json.loads, self.stdout),
                (self.remarks, bytes.decode, self.stderr),
            )
        ]
        for reader in self._readers:
            reader.start()

    def send(self, data):
        self.stdin.write(data)
        self.stdin.flush()

    def finish(self, *, by_signal=False):
        """The totals of a run with `-o -`."""
        self.terminate() if by_signal else self.stdin.close()
        self.wait(120)
        for reader in self._readers:
            reader.join()
        assert self.returncode == 0, self.remarks
        return json.loads(self.remarks[-1])


@pytest.fixture
def start():
    started = []
    yield lambda *words, **more: started.append(Started(*words, **more)) or started[-1]
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def autopilot():
    """Its address, and a function that waits for its next message."""
    from pymavlink.dialects.v20 import common

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))
        port.settimeout(120)
        address = "udpout:{}:{}".format(*port.getsockname())
        yield address, lambda: common.MAVLink(None).parse_buffer(port.recv(512))[0]
