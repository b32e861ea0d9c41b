"""`build` with stand-ins for Yosys and the vendors' programs, which only write their reports."""

import functools
import json
import re
import shutil
import subprocess

import pytest

from tectum.boards import BOARDS
from tectum.errors import TectumError
from tectum.hardware.protocol import DEFAULT_IP
from tectum.hardware.resources import Resources
from tectum_gateware.flows import build as flow
from tectum_gateware.flows import fpga_manager, project
from tectum_gateware.flows.build import BuildFailed, build

BIT_FILE = (
    bytes.fromhex("0009 0ff00ff00ff00ff000 0001")
    + b"a\0\4top\0b\0\x0c7z020clg484\0c\0\2e\0d\0\2e\0e\0\0\0\x0c"
    + bytes.fromhex("ffffffff aa995566 20000000")
)
UNTIED_DSP = "DSP_R_X9Y5.DSP48.DSP_0.ZINMODEREG[0]\nDSP_R_X9Y5.DSP_0_CEINMODE.DSP_GND_R"
TIED_DSP = UNTIED_DSP + "\nDSP_R_X9Y5.DSP_0_INMODE1.DSP_GND_R"
TOOLS = ("sh", "dirname", "mv", "cp", "grep", "tclsh")


@pytest.fixture(scope="module")
def projects(tiny_model, tmp_path_factory):
    """Each board's project, elaborated once."""
    write_system = project.write_system

    @functools.cache
    def written(board):
        folder = tmp_path_factory.mktemp(board)
        return folder, write_system(tiny_model, BOARDS[board], folder, DEFAULT_IP)

    return written


class Machine:
    def __init__(self, model, root):
        self.model, self.programs, self.folder = model, root / "bin", root / "my project; $x"
        self.bit = root / "made.bit"
        self.bit.write_bytes(BIT_FILE)
        self.programs.mkdir()
        for program in filter(shutil.which, TOOLS):
            (self.programs / program).symlink_to(shutil.which(program))

    def install(self, **scripts):
        for name, script in scripts.items():
            path = self.programs / name.replace("_", "-")
            path.write_text(f"#!/bin/sh\n{script}\n")
            path.chmod(0o755)

    def install_openxc7(self, mhz, fasm=TIED_DSP):
        report = {"fmax": {"clk": {"achieved": mhz, "constraint": 166.67}}}
        self.install(
            nextpnr_himbaechel=f"echo \"$@\"; echo '{json.dumps(report)}' > report.json; "
            f"echo '{fasm}' > top.fasm",
            fasm2frames="echo frames",
            xc7frames2bit=f"cp {self.bit} top.bit",
        )

    def build(self, board="zedboard", **options):
        return build(self.model, board, self.folder, **options)

    def fails(self, match, *arguments, **options):
        with pytest.raises(BuildFailed, match=match) as failure:
            self.build(*arguments, **options)
        assert failure.value.report["bitstream"] is None
        assert not list(self.folder.glob("*.bi[nt]"))
        assert (self.folder / "top.v").exists()
        return failure.value.report


@pytest.fixture
def machine(tiny_model, projects, tmp_path, monkeypatch):
    def copy_project(model, board, folder, ip):
        source, toolchains = projects(board.name)
        shutil.copytree(source, folder, dirs_exist_ok=True)
        return toolchains

    machine = Machine(tiny_model, tmp_path)
    monkeypatch.setattr(project, "write_system", copy_project)
    monkeypatch.setattr(flow, "synthesise_folder", lambda *_: Resources(9, 8, 7, 6, 5))
    monkeypatch.setattr(flow, "report_rules", lambda *_: None)
    monkeypatch.setenv("PATH", str(machine.programs))
    monkeypatch.setenv("ZYNQ7_CHIPDB", str(tmp_path))
    monkeypatch.setenv("PRJXRAY_DB_DIR", str(tmp_path))
    return machine


def test_with_no_router_the_project_stays_and_the_message_says_what_to_install(machine):
    report = machine.fails("Install Vivado .* or openXC7 .*nextpnr-himbaechel")
    assert (report["fits"], report["luts"], report["fmax_mhz"]) == (True, 9, None)
    files = {"top.xdc", "vivado.tcl", "build_openxc7.sh", "tectum.dts", "manifest.json"}
    assert files <= {file.name for file in machine.folder.iterdir()}
    machine.fails("Install ISE", "ml605")


def test_openxc7_gives_a_bitstream_and_the_file_for_linux(machine, tmp_path):
    (tmp_path / "chipdb-xc7z020.bin").touch()
    machine.install_openxc7(231.5)
    report = machine.build()
    assert (report["fmax_mhz"], report["bitstream"]) == (231.5, str(machine.folder / "top.bit"))
    assert "optimistic" in report["fmax_caveat"]
    assert (machine.folder / "tectum.bin").read_bytes().hex() == "ffffffff665599aa00000020"
    assert f"--chipdb {tmp_path}/chipdb-xc7z020.bin" in (machine.folder / "route.log").read_text()


def clocks_hz(folder):
    """The manifest's, and that of the overlay's node that binds on PYNQ."""
    overlay = (folder / "tectum.dts").read_text()
    rate = re.search(r'"generic-uio";[^}]*assigned-clock-rates = <(\d+)>', overlay)
    return {int(rate[1]), json.loads((folder / "manifest.json").read_text())["clock_hz"]}


@pytest.mark.parametrize(
    ("reported_mhz", "hz"),
    [(400, 166_666_667), (258, 142_857_143), (194, 125_000_000), (155.1, 100_000_000)],
)
def test_the_clock_is_the_fastest_that_is_safe(machine, reported_mhz, hz):
    machine.install_openxc7(reported_mhz)
    report = machine.build()
    assert clocks_hz(machine.folder) == {hz}
    assert report["clock_mhz"] == round(hz / 1e6, 2) <= report["safe_mhz"]
    assert report["events_per_s"] == pytest.approx(hz)
    assert report["latency_us"] == pytest.approx(report["latency_cycles"] * 1e6 / hz)


def test_a_project_routed_by_hand_gets_its_clock_too_and_can_be_built_again(machine):
    def route(mhz):
        machine.install_openxc7(mhz)
        subprocess.run(["sh", machine.folder / "build_openxc7.sh"], check=True)

    machine.build(until="verilog")
    with pytest.raises(TectumError, match="has not been routed"):
        fpga_manager.finish_by_hand(machine.folder)
    route(148)
    with pytest.raises(TectumError, match="Timing is missed"):
        fpga_manager.finish_by_hand(machine.folder)
    assert not (machine.folder / "tectum.bin").exists()
    route(200)
    assert fpga_manager.finish_by_hand(machine.folder) == 125
    assert clocks_hz(machine.folder) == {125_000_000}
    assert machine.build()["bitstream"]


def test_a_nextpnr_that_leaves_the_dsps_untied_is_refused_if_there_are_any(machine):
    machine.install_openxc7(231.5, UNTIED_DSP)
    machine.fails("does not tie the DSPs' INMODE.*Install openXC7's own")
    machine.install_openxc7(231.5, "CLBLL_L_X2Y0.SLICEL_X0.AFF.ZINI")
    assert machine.build()["bitstream"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_build_that_fails_leaves_the_last_good_one_whole(machine):
    machine.install_openxc7(231.5)
    machine.build()
    good = contents(machine.folder)
    machine.install_openxc7(154.9)
    with pytest.raises(BuildFailed, match=r"reaches 154.9 MHz.* 99.9 are safe.* 100.*failed"):
        machine.build()
    assert contents(machine.folder) == good and "top.bit" in good
    failed = contents(machine.folder / "failed")
    assert json.loads(failed["build.json"])["fmax_mhz"] == 154.9 and "top.bit" not in failed


@pytest.mark.parametrize("by_script", [False, True])
def test_a_bitstream_neither_passes_for_a_later_projects_nor_is_lost(machine, by_script):
    machine.install_openxc7(231.5)
    machine.build(until="synth" if by_script else "bitstream")
    if by_script:
        subprocess.run(["sh", machine.folder / "build_openxc7.sh"], check=True)
    machine.build(until="verilog")
    assert "top.bit" not in contents(machine.folder)
    earlier = contents(machine.folder / "earlier-1")
    assert earlier["top.bit"] == BIT_FILE and {"manifest.json", "writes.npy"} <= earlier.keys()


@pytest.mark.parametrize("name", ["top.v", "top.bit", "report.json", "route.log", "manifest.json"])
def test_a_file_of_the_users_is_not_replaced(machine, name):
    machine.install_openxc7(231.5)
    machine.folder.mkdir()
    (machine.folder / name).write_bytes(b"mine")
    with pytest.raises(TectumError, match=f"{name} is not Tectum's"):
        machine.build()
    assert contents(machine.folder) == {name: b"mine"}


def test_nor_is_one_that_the_user_has_edited(machine):
    machine.build(until="verilog")
    (machine.folder / "top.xdc").write_text("my pins")
    with pytest.raises(TectumError, match=r"top\.xdc has changed"):
        machine.build(until="verilog")


def test_a_tool_that_fails_is_quoted_and_its_half_written_bitstream_goes(machine):
    machine.install_openxc7(231.5)
    machine.install(xc7frames2bit="echo half > top.bit; echo ERROR: no such part; exit 1")
    machine.fails("openXC7 failed .*ERROR: no such part")


def test_a_bitstream_cut_short_is_refused(machine):
    machine.install_openxc7(231.5)
    machine.bit.write_bytes(BIT_FILE[:-4])
    machine.fails("cut short")


@pytest.mark.skipif(not shutil.which("tclsh"), reason="needs tclsh")
@pytest.mark.parametrize(
    ("setup_ns", "hold_ns", "mhz"),
    [(0, 0.1, 166.67), (-2, 0.1, 125), (-4, 0, 100), (-4.1, 0.1, None), (3, -0.1, None)],
)
def test_vivados_slack_decides_the_clock(machine, setup_ns, hold_ns, mhz):
    (machine.programs / "vivado.tcl").write_text(
        "proc unknown args {return $args}\n"
        f'proc get_property {{_ paths}} {{expr {{"-setup" in $paths ? {setup_ns} : {hold_ns}}}}}\n'
        f"proc write_bitstream {{_ name}} {{file copy {machine.bit} $name}}\n"
        "source [lindex $argv end]\n"
    )
    machine.install(vivado=f'tclsh {machine.programs}/vivado.tcl "$@"')
    machine.install_openxc7(231.5)
    report = machine.build() if mhz else machine.fails("Timing is missed")
    assert (report["routed_by"], report["fmax_mhz"]) == ("Vivado", 1000 / (6 - setup_ns))
    assert not mhz or report["clock_mhz"] == mhz
    assert machine.build(toolchain="openxc7")["routed_by"] == "openXC7"


@pytest.mark.parametrize("met", [True, False])
def test_ise_is_judged_by_its_report(machine, met):
    verdict = "All constraints were met." if met else "1 constraint not met."
    machine.install(
        **dict.fromkeys(("xst", "ngdbuild", "map", "par"), ""),
        trce=f"echo '{verdict} Minimum period: 7.8ns{{1}} (Maximum frequency: 128.2MHz)' > top.twr",
        bitgen=f"cp {machine.bit} top.bit",
    )
    report = machine.build("ml605") if met else machine.fails("Timing is missed", "ml605")
    assert (report["fmax_mhz"], bool(report["bitstream"])) == (128.2, met)


def test_a_netlist_that_is_too_large_is_not_routed(machine, monkeypatch):
    monkeypatch.setattr(flow, "synthesise_folder", lambda *_: Resources(9, 8, 150, 6, 5))
    assert not machine.fails("150 block RAMs of 140")["fits"]


def test_a_toolchain_for_another_board_is_refused_before_any_work(machine):
    with pytest.raises(TectumError, match="Choose Vivado or openXC7"):
        machine.build(toolchain="ise")
    assert not machine.folder.exists()


def ports(verilog, module):
    """The name of each bit."""
    body = re.search(rf"^module {module}\(.*?^endmodule", verilog, re.M | re.S)[0]
    declared = re.findall(r"^  (?:in|out)put (?:\[(\d+):0\] )?(\w+);", body, re.M)
    return {
        f"{name}[{bit}]" if high else name
        for high, name in declared
        for bit in range(int(high or 0) + 1)
    }


@pytest.mark.parametrize(
    ("board", "file", "pattern"),
    [
        ("zedboard", "top.xdc", r"PACKAGE_PIN \w+ \[get_ports \{(.*)\}\]"),
        ("ml605", "top.ucf", r'NET "(.*)" LOC'),
        ("ulx3s", "top.lpf", r'LOCATE COMP "(.*)" SITE'),
    ],
)
def test_the_constraints_place_exactly_the_ports(projects, board, file, pattern):
    folder, _ = projects(board)
    placed = re.findall(pattern, (folder / file).read_text())
    names = {name.replace("<", "[").replace(">", "]") for name in placed}
    assert names == ports((folder / "top.v").read_text(), "top")
    assert "aer_data[9]" in names


def test_synchronisers_and_pad_registers_are_marked_for_the_vendors_tools(projects):
    def marked(board, attribute):
        verilog = (projects(board)[0] / "top.v").read_text()
        return re.findall(
            rf"{attribute} \*\)\n(?:.*\*\)\n)*  (?:reg|output) (?:\S+ )?(\w+)", verilog
        )

    assert marked("zedboard", 'ASYNC_REG = "TRUE"').count("stage1") == 2  # The sensor's bus.
    assert len(marked("ml605", 'IOB = "TRUE"')) == 5
    # Also the reset's four stages, the sensor's four, and the FIFO's from the PHY.
    assert len(marked("ml605", 'SHREG_EXTRACT = "NO"')) >= 5 + 4 + 4 + 4
    assert (
        "set_false_path -from [get_ports {aer_req_n}]"
        in (projects("zedboard")[0] / "vivado.xdc").read_text()
    )


@pytest.mark.skipif(not shutil.which("dtc"), reason="needs dtc")
def test_the_overlay_compiles(projects):
    overlay = projects("zedboard")[0] / "tectum.dts"
    blob = subprocess.run(["dtc", "-@", "-O", "dtb", overlay], capture_output=True, check=True)
    assert (166_666_667).to_bytes(4, "big") in blob.stdout
