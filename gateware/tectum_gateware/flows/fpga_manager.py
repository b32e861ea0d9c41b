"""What Linux needs to program a Zynq: the `.bin` file, and an overlay that sets a safe clock.

`python -m tectum_gateware.flows.fpga_manager FOLDER` finishes a project that was routed by hand.
"""

import json
import math
import re
import sys
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.files.output import atomic_file
from tectum.files.output_folder import OutputFolder
from tectum.hardware.registers import ZYNQ_REGISTERS, zynq_memory
from tectum_gateware.flows.constraints import xdc
from tectum_gateware.flows.timing import (
    NEXTPNR_FLATTERY,
    Timing,
    read_nextpnr_report,
    read_vivado_slack,
    zynq_mhz,
)
from tectum_gateware.flows.toolchain import BITSTREAM, Toolchain

NEXTPNR_REPORT, VIVADO_SLACK = "report.json", "slack.txt"
_MANIFEST = "manifest.json"
BIN_FILE, OVERLAY_FILE = "tectum.bin", "tectum.dts"

_PREAMBLE_BYTES = 13
_SYNC_WORD = 0xAA99_5566

_OVERLAY = """\
/dts-v1/;
/plugin/;

&fpga_full {{
    #address-cells = <1>;
    #size-cells = <1>;
    firmware-name = "{bin_file}";

    /* Keeps FCLK0 running, on a kernel that would stop it. PYNQ's has no such driver. */
    tectum-clock {{
        compatible = "xlnx,fclk";
        clocks = <&clkc 15>;
    }};

    /* HP0, 64 bits wide */
    afi0@f8008000 {{
        compatible = "xlnx,zynq-afi-fpga";
        reg = <0xf8008000 0x1000>;
        xlnx,afi-width = <0>;
    }};

    /* The registers, and the memory for DMA, which Linux must not use. FCLK0's rate is here, since
       Linux sets it only as a driver binds. */
    tectum@{registers[0]:x} {{
        compatible = "generic-uio";
        reg = <{registers[0]:#x} {registers[1]:#x}>, <{memory[0]:#x} {memory[1]:#x}>;
        assigned-clocks = <&clkc 15>;
        assigned-clock-rates = <{hz}>;
    }};
}};
"""


class Xc7Toolchain(Toolchain):
    """What both flows for Xilinx's 7 series share. Only a Zynq's clock is chosen after routing."""

    @property
    def is_zynq(self) -> bool:
        return self.board.family.link.kind == "zynq"

    @property
    def goal_mhz(self) -> float:
        return zynq_mhz(self.mhz) if self.is_zynq else self.mhz

    def files(self) -> dict[str, str]:
        files = {"top.xdc": xdc(self.pinout, self.goal_mhz)}
        if self.is_zynq:
            places = {"registers": ZYNQ_REGISTERS, "memory": zynq_memory(self.memory_bytes)}
            hz = _hertz(self.goal_mhz)
            files[OVERLAY_FILE] = _OVERLAY.format(bin_file=BIN_FILE, hz=hz, **places)
        return files

    def last_words(self) -> list[str]:
        step = "python -m tectum_gateware.flows.fpga_manager FOLDER"
        return [f"echo 'Routed by hand? Then `{step}` picks the safe clock.'"] * self.is_zynq

    def timing(self, folder: Path) -> Timing:
        timing = _read_timing(folder / self.timing_file, self.goal_mhz)
        return timing.on_zynq() if self.is_zynq else timing

    def finish(self, folder: Path) -> None:
        if self.is_zynq:
            _write_for_linux(folder, self.timing(folder).clock_mhz)


def _read_timing(file: Path, goal_mhz: float) -> Timing:
    if file.name == VIVADO_SLACK:
        return read_vivado_slack(file, goal_mhz)
    return read_nextpnr_report(file, NEXTPNR_FLATTERY)._replace(clock_mhz=goal_mhz)


def _hertz(mhz: float) -> int:
    """Rounded up, for Linux takes the fastest clock that is no faster than it is asked for."""
    return math.ceil(mhz * 1e6)


def bit_to_bin(bit: bytes) -> bytes:
    """A `.bit` file without its header, and with the bytes of each word swapped.

    The header is a preamble, and then texts with keys `a` to `d` and 16-bit lengths. Key `e` and
    a 32-bit length start the data.
    """
    at = _PREAMBLE_BYTES
    while bit[at : at + 1] in (b"a", b"b", b"c", b"d"):
        at += 3 + int.from_bytes(bit[at + 1 : at + 3], "big")
    data = bit[at + 5 :]
    words = np.frombuffer(data, ">u4", len(data) // 4)
    if bit[at : at + 5] != b"e" + words.nbytes.to_bytes(4, "big") or _SYNC_WORD not in words:
        raise TectumError("The router's top.bit is cut short, or is no Xilinx bitstream.")
    return words.astype("<u4").tobytes()


def _write_for_linux(folder: Path, mhz: float) -> None:
    """The `.bin` comes last, so that it never lies beside a clock that is not its own."""
    hz, overlay = _hertz(mhz), (folder / OVERLAY_FILE).read_text()
    manifest = json.loads((folder / _MANIFEST).read_text()) | {"clock_hz": hz}
    for name, content in {
        OVERLAY_FILE: re.sub(r"(?<=assigned-clock-rates = <)\d+", str(hz), overlay).encode(),
        _MANIFEST: (json.dumps(manifest, indent=1) + "\n").encode(),
        BIN_FILE: bit_to_bin((folder / BITSTREAM).read_bytes()),
    }.items():
        with atomic_file(folder / name) as temporary:
            temporary.write_bytes(content)


def finish_by_hand(folder: Path) -> float:
    """Do what `build` does after routing, by the newest timing in `folder`. Returns the MHz."""
    reports = [folder / name for name in (NEXTPNR_REPORT, VIVADO_SLACK) if (folder / name).exists()]
    if not reports:
        raise TectumError(f"{folder} has not been routed. Run one of its build_*.sh first.")
    period = re.search(r"-period (\S+)", (folder / "top.xdc").read_text())
    if not period:
        raise TectumError(f"{folder / 'top.xdc'} has lost its create_clock. Build again.")
    newest = max(reports, key=lambda file: file.stat().st_mtime_ns)
    timing = _read_timing(newest, 1000 / float(period[1])).on_zynq()
    timing.require()
    # These stay Tectum's own files, which a later build may replace.
    output = OutputFolder(folder, "build")
    ours = [name for name in (OVERLAY_FILE, _MANIFEST) if not output.is_users(name)]
    _write_for_linux(folder, timing.clock_mhz)
    output.note(ours)
    return timing.clock_mhz


if __name__ == "__main__":
    try:
        print(
            f"{BIN_FILE} is written. Its clock is {finish_by_hand(Path(*sys.argv[1:2])):.5g} MHz."
        )
    except (TectumError, OSError) as error:
        sys.exit(f"tectum: {error}")
