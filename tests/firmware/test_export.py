"""What the firmware starts from: the exported folder and the declared registers."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tectum.errors import TectumError
from tectum.events.fpga.patterns import busy_stream
from tectum.exporting import export
from tectum_firmware.bundle import Bundle
from tectum_sim.device import open_driver

ROOT = Path(__file__).parents[2]


def test_the_command_and_the_script_write_the_same_files(tectum, model, tmp_path):
    model.save(tmp_path / "model")
    result = tectum.json("export", tmp_path / "model", "-o", tmp_path / "a", "--board", "ulx3s")
    script = [sys.executable, ROOT / "scripts/export.py", "model", "-o", "b", "--board", "ulx3s"]
    subprocess.run(script, cwd=tmp_path, check=True)
    roms = {"kd_tree.mem", "svm_weights.mem", "svm_bias.mem", "landmarks.mem", "writes.npy"}
    assert roms <= set(result["files"])
    for name in (*roms, "manifest.json"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert Bundle.read(tmp_path / "a").manifest["board"] == "ulx3s"


def test_a_failed_export_leaves_nothing(tectum, model, tmp_path):
    model.save(tmp_path / "model")
    assert "no board" in tectum.fails(
        "export", tmp_path / "model", "-o", tmp_path / "a", "--board=x"
    )
    assert "no such model" in tectum.fails("export", tmp_path / "absent", "-o", tmp_path / "a")
    assert not (tmp_path / "a").exists()


def test_a_folder_is_loaded_from_its_rom_files_as_they_are(model, tmp_path, assert_exact):
    events, bias = busy_stream(model.params, 500), tmp_path / "svm_bias.mem"
    export(model.to_file(), tmp_path)
    with open_driver(tmp_path) as driver:
        assert_exact(model, events, driver.process(events))
        assert np.all(np.diff(driver.link.clocks_in) > 0) and len(driver.link.clocks_in) == 500
    bias.write_text("5\n" * model.params.classes)
    with open_driver(tmp_path) as driver, pytest.raises(AssertionError, match="not equal"):
        assert_exact(model, events, driver.process(events))
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(TectumError, match="format 99"):
        open_driver(tmp_path)


def test_the_command_runs_a_model_on_a_board(tectum, simulated, model, bundle, tmp_path):
    model.save(tmp_path / "model")
    events = busy_stream(model.params, 1000)
    np.save(tmp_path / "events.npy", events[events["p"] < 2])
    run = ("events", "run", tmp_path / "model", tmp_path / "events.npy", "--every-event", "-o")
    tectum.json(*run, tmp_path / "cpu.csv")
    with simulated("udp", bundle.manifest) as (url, _):
        tectum.json(*run, tmp_path / "board.csv", "--on", "board", "--link", url)
    assert (tmp_path / "board.csv").read_text() == (tmp_path / "cpu.csv").read_text()
    assert len((tmp_path / "board.csv").read_text().splitlines()) > 100


@pytest.mark.parametrize(
    "options", [["--on=board"], ["--on=rtl", "--link=zynq://"], ["--link=zynq://"]]
)
def test_a_link_goes_with_a_board_only(options, tectum):
    assert "--on board" in tectum.fails("events", "run", "model", "events.npy", *options)
