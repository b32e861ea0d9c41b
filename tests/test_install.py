"""Tectum as a user installs it: in a new environment, away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tectum.events.simulator import write_flights
from tectum.video.simulator import write_scene

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "stored_models"


def run(*command, cwd):
    return subprocess.check_output(command, cwd=cwd, text=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_tectum_runs_both_engines_and_a_network(source, tmp_path):
    """The git URL gives what was last committed."""
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
        (package,) = tmp_path.glob("tectum-*.whl")
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    run(tmp_path / "env/bin/pip", "install", "--no-compile", package, cwd=tmp_path)
    write_flights(tmp_path / "data", range(2), 0.03)

    def tectum(*arguments):
        return json.loads(run(tmp_path / "env/bin/tectum", *arguments, "--json", cwd=tmp_path))

    assert len(tectum("events", "train", "data", "-o", "model")["classes"]) == 4
    assert "kd_tree.mem" in tectum("export", "model", "-o", "roms")["files"]
    verified = tectum("verify", "model", "data/drone/flight_0.npy", "--rom", "roms")
    assert verified["mismatches"] == 0 and verified["compared"] > 1000

    # Without the extras, and so without PyTorch.
    write_scene(tmp_path / "street", frames=4)
    for kind in "video-1", "frames-2":
        model = STORED / f"{kind}.tectum"
        assert tectum("video", "run", model, "street/video.mp4")["frames"] == 4
    assert tectum("verify", model, "street/video.mp4")["mismatches"] == 0
    with np.load(STORED / "net-2.npz") as case:
        np.save(tmp_path / "x.npy", case["inputs"])
        for on in "cpu", "rtl":
            tectum("net", "run", STORED / "net-2.tectum", "x.npy", "-o", "y.npz", "--on", on)
            with np.load(tmp_path / "y.npz") as outputs:
                assert outputs.files
                for name, values in outputs.items():
                    np.testing.assert_allclose(values, case[name], atol=1e-6)
