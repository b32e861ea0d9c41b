"""The on-board program, as a process of its own, against the UDP system's RTL."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tectum.events.exact import ExactEngine
from tectum.events.stream import Sensor, make_events
from tectum.exporting import FIRMWARE_FILE, export, read_manifest
from tectum_firmware import event_input
from tectum_firmware.errors import DeviceError

PROGRAM = [sys.executable, "-m", "tectum_firmware"]


@pytest.fixture(scope="module")
def model(small_model):
    model = small_model(4, expiry_us=300_000)
    return replace(
        model, params=replace(model.params, sensor=Sensor(240, 180), crop=(0, 0, 64, 48))
    )


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("roms")
    export(model.to_file(), folder)
    return folder


@pytest.fixture
def link(folder, simulated):
    with simulated("udp", read_manifest(folder)) as (url, _):
        yield ["--link", url]


@pytest.fixture
def command(python, folder, link):
    return [python, folder / FIRMWARE_FILE, folder, *link]


@pytest.fixture(scope="module")
def events():
    x, y = np.random.default_rng(0).normal((50, 12), 2, (1500, 2)).T
    return make_events(10**10 + 200 * np.arange(1500), x, y, 1)


def as_csv(events):
    return "".join(",".join(map(str, row)) + "\n" for row in events.tolist())


def test_a_file_gives_the_cpus_reports_and_mavlink(command, model, events, autopilot, tmp_path):
    np.save(tmp_path / "events.npy", events)
    expected = ExactEngine(model)(events).reports
    options = ["--events", tmp_path / "events.npy", "--mavlink", autopilot.address, "--fov", "60"]
    options += ["--target", model.classes[expected["label"][0]]]
    done = subprocess.run([*command, *options], capture_output=True, text=True, check=True)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["t_us"], line["x"], line["y"]) for line in lines] == [
        *expected[["t_us", "x", "y"]].tolist()
    ]
    assert json.loads(done.stderr.splitlines()[-1])["received"] == len(events)
    messages = autopilot.messages()
    assert len(messages) > 2 and all(m.angle_x < 0 and m.angle_y < 0 for m in messages)


def test_a_quiet_pipe_lets_the_answer_expire(command, events):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--events", "-"], **pipes) as program:
        program.stdin.write(as_csv(events))
        program.stdin.flush()
        lines = map(json.loads, program.stdout)
        assert next(lines)["found"]
        assert next(line for line in lines if not line["found"])["expired"]
    assert program.returncode == 0


def test_a_flight_outlasts_a_stalled_reader_and_bad_lines(command, model, events, autopilot):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    target = model.classes[ExactEngine(model)(events).reports["label"][-1]]
    options = ["--events", "-", "--mavlink", autopilot.address, "--fov", "60", "--target", target]
    pipes = {"stdin": subprocess.PIPE, "stdout": writer, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *options], **pipes) as program:
        os.close(writer)
        program.stdin.write(f"{as_csv(events[:700])}1,2\n{'x' * 5000}\n{as_csv(events[700:])}")
        program.stdin.flush()
        deadline = time.monotonic() + 600
        while not autopilot.messages():
            assert program.poll() is None, program.stderr.read()
            assert time.monotonic() < deadline
        program.stdin.close()
        with os.fdopen(reader, "rb") as output:
            lines = output.read().lstrip(b"\0").splitlines()
        counters = json.loads(program.stderr.read().splitlines()[-1])
    assert (counters["received"], counters["bad_rows"], counters["lines_lost"]) == (1500, 2, 0)
    assert program.returncode == 0 and json.loads(lines[0])["found"]


def test_a_replay_gets_past_a_wild_time_and_a_clock_reset(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    t_us = np.concatenate([np.arange(0, 10**6, 1000), np.arange(0, 10**6, 1000)])
    t_us[300] = 10**12
    steps = list(event_input.in_real_time([make_events(t_us, 0, 0, 1)]))
    assert np.concatenate(steps)["t_us"].tolist() == t_us.tolist()
    assert len(steps) < 260 and max(map(len, steps)) < 40


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_the_sensor_is_the_default_and_a_signal_ends_it_cleanly(command, number):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as program:
        assert any("Running" in line for line in program.stderr)
        time.sleep(0.5)
        program.send_signal(number)
        assert json.loads(program.stderr.read())["received"] == 0
    assert program.returncode == 0


def test_the_firmware_needs_only_numpy(folder, link, tmp_path):
    for path in Path(np.__file__).parents[1].glob("numpy*"):
        (tmp_path / path.name).symlink_to(path)
    bare = [sys.executable, "-S", folder / FIRMWARE_FILE, folder, *link, "--check"]
    only_numpy = {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(bare, env=only_numpy, capture_output=True, text=True)
    assert json.loads(done.stdout)["self_test"] == "passed", done.stderr
    mavlink = ["--mavlink", "udpout:127.0.0.1:0", "--fov", "60", "--target", "0"]
    done = subprocess.run([*bare, *mavlink], env=only_numpy, capture_output=True, text=True)
    assert done.stderr.startswith("tectum_firmware: MAVLink needs pymavlink")


def test_a_damaged_folder_is_refused(model, tmp_path):
    export(model.to_file(), tmp_path)
    np.save(tmp_path / "writes.npy", np.load(tmp_path / "writes.npy")[:-1])
    done = subprocess.run([*PROGRAM, tmp_path, "--link", "none"], capture_output=True, text=True)
    assert done.returncode == 1 and "differs from its checksum" in done.stderr


def read(path, **options):
    return [
        row for batch in event_input.read_events(str(path), **options) for row in batch.tolist()
    ]


def test_every_form_of_input_gives_the_same_events(events, tmp_path):
    events = np.tile(events, 50)
    events["p"][::3] = 0
    text = as_csv(events).replace(",0\n", ",-1\n").replace("\n", "\r\n").strip()
    (tmp_path / "saved.csv").write_text("t_us,x,y,p\r\n" + text, "utf-8-sig")
    events.tofile(tmp_path / "records")
    assert read(tmp_path / "saved.csv") == events.tolist()
    assert read(tmp_path / "records", binary=True) == events.tolist()


@pytest.mark.parametrize("bad", ["3,1,1,2", "0.5,1,1,1", "3,1,1", "x" * 3000])
def test_a_bad_line_is_named(bad, tmp_path):
    (tmp_path / "bad.csv").write_text(f"t_us,x,y,p\n1,1,1,1\n\n{bad}\n4,1,1,0\n")
    with pytest.raises(DeviceError, match=r"bad\.csv, line 4: "):
        read(tmp_path / "bad.csv")


@pytest.mark.parametrize("key", ["engine", "protocol", "registers.ready", "layouts.input", "files"])
def test_a_key_that_the_manifest_lacks_is_named(link, folder, key, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    manifest = section = json.loads((tmp_path / "manifest.json").read_text())
    *outer, name = key.split(".")
    (section[outer[0]] if outer else section).pop(name)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    line = [*PROGRAM, tmp_path, *link, "--events", "-"]
    done = subprocess.run(line, input="1,1,1,1\n", capture_output=True, text=True)
    assert f"it lacks {name!r}" in done.stderr and "Traceback" not in done.stderr
