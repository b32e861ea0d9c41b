import select
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pymavlink
import pytest
from pymavlink.dialects.v20 import common

from tectum.events.exact import ExactEngine
from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum.exporting import make_bundle
from tectum.files.cache import cached
from tectum_sim.cases.random_model import random_model
from tectum_sim.links.boards import SerialBoard, UdpBoard
from tectum_sim.links.simulated import CLOCK_HZ, SimulatedLink, SimulatedZynqLink, cached_model
from tectum_sim.simulators.conda import fetched

SMALL = {
    "sensor": Sensor(64, 48),
    "classes": 3,
    "count_window": 128,
    "depth": 3,
    "words": 8,
    "class_window": 128,
    "detect_window": 128,
    "weight_bits": 8,
    "expiry_us": 2_000_000,
}
CLOCKS_PER_BIT = 4


@pytest.fixture(scope="session")
def small_model():
    def make(seed=0, **changes):
        return random_model(EventParams(**SMALL | changes), seed)

    return make


@pytest.fixture(scope="session")
def model(small_model):
    # With this seed every class leads at times.
    return small_model(298)


@pytest.fixture(scope="session")
def bundle(model):
    return make_bundle(model.to_file())


@pytest.fixture(scope="session")
def assert_exact():
    """Checks a driver's answers to a stream from reset against the CPU's."""

    def check(model, events, *answers):
        expected = ExactEngine(model, check=True)(events)
        results, reports = (np.concatenate(parts) for parts in zip(*answers, strict=True))
        kept = results[results["fate"] == 0]
        np.testing.assert_array_equal(results["fate"], expected.fates)
        np.testing.assert_array_equal(kept["word0"], expected.words[:, 0])
        np.testing.assert_array_equal(kept["label"], expected.labels)
        np.testing.assert_array_equal(kept["check"], expected.checks)
        for name in set(expected.reports.dtype.names) - {"track"}:
            np.testing.assert_array_equal(reports[name], expected.reports[name], name)
        return expected

    return check


@pytest.fixture(scope="session")
def simulated():
    """Gives a link, or a board's URL, to the RTL that runs a manifest; and the board, if any."""

    @contextmanager
    def start(kind, manifest):
        if kind == "core":
            yield SimulatedLink(manifest), None
        elif kind == "zynq":
            yield SimulatedZynqLink(manifest), None
        elif kind == "udp":
            with UdpBoard(cached_model(manifest, "UdpSystem")) as board:
                yield board.url, board
        else:
            rtl = cached_model(manifest, "SerialSystem", baud=CLOCK_HZ // CLOCKS_PER_BIT)
            with SerialBoard(rtl, CLOCKS_PER_BIT) as board:
                yield board.url, board

    return start


def python_of_pynq():
    return [fetched("python", "=3.10", "leave these tests out", "numpy=1.21") / "python", "-s"]


def python_on_a_cortex_a9():
    """Debian 12's, with NumPy 1.24."""
    if not (shutil.which("qemu-arm") and shutil.which("mmdebstrap")):
        pytest.skip("needs Debian's packages qemu-user and mmdebstrap")

    def unpack(folder):
        options = ["--variant=extract", "--arch=armhf", "--include=python3-numpy"]
        subprocess.run(["mmdebstrap", *options, "bookworm", folder], check=True)

    root = cached("tools", "armhf", unpack)
    libraries = ":".join(f"{root}/usr/lib/arm-linux-gnueabihf/{x}" for x in ("blas", "lapack"))
    emulator = ["qemu-arm", "-cpu", "cortex-a9", "-L", root, "-E", f"LD_LIBRARY_PATH={libraries}"]
    return [*emulator, root / "usr/bin/python3", "-s"]


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(None, id="here"),
        pytest.param(python_of_pynq, id="pynq", marks=pytest.mark.slow),
        pytest.param(python_on_a_cortex_a9, id="arm", marks=pytest.mark.slow),
    ],
)
def python(request, tmp_path_factory):
    """This Python, and two like a board's, which have only NumPy and pymavlink."""
    if not request.param:
        return sys.executable
    folder = tmp_path_factory.mktemp("board")
    (folder / "pymavlink").symlink_to(Path(pymavlink.__file__).parent)
    command = shlex.join(map(str, ["env", f"PYTHONPATH={folder}", *request.param()]))
    (folder / "python").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / "python").chmod(0o755)
    return folder / "python"


class Listener:
    def __init__(self, port):
        self._port = port
        self.address = "udpout:{}:{}".format(*port.getsockname())

    def messages(self):
        parser, messages = common.MAVLink(None), []
        while select.select([self._port], [], [], 0.01)[0]:
            messages += parser.parse_buffer(self._port.recv(512))
        return messages


@pytest.fixture
def autopilot():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))
        yield Listener(port)
