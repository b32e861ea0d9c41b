import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum_sim.cases.random_model import random_model

ROOT = Path(__file__).parents[3]


def test_the_manuals_board_is_one_file_and_its_core_can_be_read(tmp_path):
    # Python looks in the working folder first, and so takes this copy of the package.
    shutil.copytree(ROOT / "model/tectum", tmp_path / "tectum", ignore=lambda *_: ["__pycache__"])
    page = (ROOT / "docs/contributing.md").read_text()
    (tmp_path / "tectum/boards/mine.py").write_text(re.search(r"```text\n(.*?)```", page, re.S)[1])
    random_model(EventParams(Sensor(240, 180), 3)).save(tmp_path / "model")
    build = ["build", "model", "--board=my-carrier", "--until=verilog", "-o", "project", "--json"]
    report = subprocess.check_output(
        [sys.executable, "-c", "from tectum_cli.main import main; main()", *build], cwd=tmp_path
    )
    assert json.loads(report)["board"] == "my-carrier"
    assert any("Y19" in path.read_text() for path in tmp_path.glob("project/*.xdc"))

    core = (tmp_path / "project" / "tectum_core.v").read_text()
    comment = core[: core.index("\nmodule ")]
    ports = re.search(r"module tectum_core\((.*?)\);", core, re.S)[1].split(",")
    assert all(f" {port.strip()}\n" in comment for port in ports)
    assert "t_us [31:0], x [46:32]" in comment
    registers = re.findall(r"(?m)^ +(\\\S+|\w+) +<= ", core)
    nameless = [name for name in registers if re.match(r"\\?(\$|r\$|_\d+_|unnamed)", name)]
    assert len(nameless) < len(registers) / 10
