"""What Linux needs to program a Zynq: the `.bin` file, and a device-tree overlay.

`python -m tectum_gateware.flows.fpga_manager FOLDER` converts a project that was routed by hand.
"""

import sys
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.files.output import atomic_file
from tectum.hardware.registers import ZYNQ_REGISTERS, zynq_memory
from tectum_gateware.flows.constraints import xdc
from tectum_gateware.flows.toolchain import BITSTREAM, Toolchain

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

    /* FCLK0 */
    tectum-clock {{
        compatible = "xlnx,fclk";
        clocks = <&clkc 15>;
        assigned-clocks = <&clkc 15>;
        assigned-clock-rates = <{hz}>;
    }};

    /* HP0, 64 bits wide */
    afi0@f8008000 {{
        compatible = "xlnx,afi-fpga";
        reg = <0xf8008000 0x1000>;
        xlnx,afi-width = <0>;
    }};

    /* The registers, and the memory for DMA, which Linux must not use */
    tectum@{registers[0]:x} {{
        compatible = "generic-uio";
        reg = <{registers[0]:#x} {registers[1]:#x}>, <{memory[0]:#x} {memory[1]:#x}>;
    }};
}};
"""


class ZynqToolchain(Toolchain):
    """What both flows for a Zynq share."""

    def files(self) -> dict[str, str]:
        places = {"registers": ZYNQ_REGISTERS, "memory": zynq_memory(self.memory_bytes)}
        overlay = _OVERLAY.format(bin_file=BIN_FILE, hz=self.mhz * 10**6, **places)
        return {"top.xdc": xdc(self.pinout, self.mhz), OVERLAY_FILE: overlay}

    def finish(self, folder: Path) -> None:
        write_bin(folder)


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


def write_bin(folder: Path) -> None:
    with atomic_file(folder / BIN_FILE) as temporary:
        temporary.write_bytes(bit_to_bin((folder / BITSTREAM).read_bytes()))


if __name__ == "__main__":
    try:
        write_bin(Path(*sys.argv[1:2]))
    except (TectumError, OSError) as error:
        sys.exit(f"tectum: {error}")
