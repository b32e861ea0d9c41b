import re
from pathlib import Path

from tectum.events.params import EventParams
from tectum.events.stream import Sensor
from tectum.files.model_file import ModelFile
from tectum_gateware.flows.build import build
from tectum_sim.cases.random_model import random_model
from tectum_sim.verify.rom_check import foreign_roms

ROOT = Path(__file__).parents[3]


def test_the_manuals_board_is_one_file_and_its_core_can_be_read(tectum, tmp_path):
    page = (ROOT / "docs/boards.md").read_text()
    (tmp_path / "my-carrier.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.S)[1])
    model, board, project = (tmp_path / name for name in ("model", "my-carrier.toml", "project"))
    random_model(EventParams(Sensor(240, 180), 3)).save(model)
    report = tectum.json("build", model, "--board", board, "--until=verilog", "-o", project)
    assert (report["board"], report["clock_mhz"]) == ("my-carrier", 100)
    assert "PACKAGE_PIN D4 [get_ports {uart_tx}]" in (project / "top.xdc").read_text()
    assert "MMCME2_BASE" in (project / "top.v").read_text()
    board.unlink()
    assert foreign_roms(project, ModelFile.load(model)) is None

    core = (tmp_path / "project" / "tectum_core.v").read_text()
    comment = core[: core.index("\nmodule ")]
    ports = re.search(r"module tectum_core\((.*?)\);", core, re.S)[1].split(",")
    assert all(f" {port.strip()}\n" in comment for port in ports)
    assert "t_us [31:0], x [46:32]" in comment
    registers = re.findall(r"(?m)^ +(\\\S+|\w+) +<= ", core)
    nameless = [name for name in registers if re.match(r"\\?(\$|r\$|_\d+_|unnamed)", name)]
    assert len(nameless) < len(registers) / 10


def test_a_board_with_no_pins_gets_the_core_and_no_constraints(tmp_path):
    model = random_model(EventParams(Sensor(240, 180), 3)).to_file()
    assert build(model, "kv260", tmp_path, until="verilog")["fits"]
    assert {"tectum_core.v", "top.v"} <= {path.name for path in tmp_path.iterdir()}
    assert not list(tmp_path.glob("*.xdc"))
