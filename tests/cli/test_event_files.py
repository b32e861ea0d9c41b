import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from tectum_sim.cases import encoders

ROWS = "2000000 1 2 1\n1001001 3 4 0\n2000001 5 6 1\n2000002 240 0 1\n"


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "cost $\\frac$.txt"
    path.write_text(ROWS)
    return path


def test_info(tectum, recording):
    assert tectum.json("events", "info", recording)["width"] is None
    found = tectum.json("events", "info", recording, "--sensor", "240x180")
    expected = {"events": 3, "width": 240, "height": 180, "on_events": 2}
    expected |= {"t_first_us": 2000000, "t_last_us": 2000001, "out_of_order": 1, "dropped": 1}
    assert expected.items() <= found.items()


def test_preview_shows_the_hot_pixel(tectum, recording, tmp_path):
    recording.write_text(ROWS + "3000000 7 8 1\n" * 200)
    found = tectum.json("events", "info", recording, "--preview", tmp_path / "a.png")
    assert found["hot_pixels"] == [[7, 8]]
    blue, green, red = cv2.imread(tmp_path / "a.png").T
    assert ((blue > 200) & (green > 200) & (red < 100)).any()


def test_convert_to_npy_and_on_to_csv(tectum, recording, tmp_path):
    assert tectum.json("events", "convert", recording, "-o", tmp_path / "a.npy")["events"] == 4
    assert np.load(tmp_path / "a.npy")["x"].tolist() == [1, 3, 5, 240]
    tectum.json("events", "convert", tmp_path / "a.npy", "-o", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "t_us,x,y,p\n" + ROWS.replace(" ", ",")
    assert "also an input" in tectum.fails("events", "convert", recording, "-o", recording)


def test_fault_late_in_a_file_leaves_the_old_output(tectum, recording, tmp_path):
    recording.write_text("1 2 3 1\n" * 200_000 + "1 2 3 2\n")
    (tmp_path / "a.csv").write_text("old")
    assert "line 200001" in tectum.fails("events", "convert", recording, "-o", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_terminated_command_leaves_the_old_output(tmp_path):
    with (tmp_path / "long.dat").open("wb") as file:
        file.write(encoders.DAT_HEADER)
        file.truncate(1 << 31)  # Sparse, and minutes of work.
    (tmp_path / "a.csv").write_text("old")
    command = [Path(sys.executable).with_name("tectum"), "events", "convert", "long.dat", "-o"]
    with subprocess.Popen([*command, "a.csv"], cwd=tmp_path) as process:
        while process.poll() is None and not list(tmp_path.glob(".*/a.csv")):
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == 143
    assert (tmp_path / "a.csv").read_text() == "old" and len(list(tmp_path.iterdir())) == 2
