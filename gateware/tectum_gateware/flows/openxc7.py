"""The open flow for Xilinx's 7 series, from Yosys's netlist."""

from tectum_gateware.flows.fpga_manager import NEXTPNR_REPORT, Xc7Toolchain
from tectum_gateware.flows.timing import NEXTPNR_FLATTERY
from tectum_gateware.flows.toolchain import BITSTREAM

# Project X-Ray's folders, by the letter after `xc7`.
_DATABASES = {"z": "zynq7", "a": "artix7", "k": "kintex7", "s": "spartan7", "v": "virtex7"}
# No wire reaches a DSP48E1's INMODE from a constant: a bit of its tile must tie it. Some nextpnrs
# set none, so that INMODE[1] is high and every product is 0.
_CHECK_TIES = r"""if grep -q '\.DSP48\.' top.fasm && ! grep -q '_INMODE1\.DSP_GND' top.fasm; then
    echo "ERROR: This nextpnr does not tie the DSPs' INMODE low, so every product would be wrong." \
        "Install openXC7's own, from github.com/openXC7/nextpnr."
    exit 1
fi"""


class OpenXc7(Xc7Toolchain):
    name = "openXC7"
    programs = ("nextpnr-himbaechel", "fasm2frames", "xc7frames2bit")
    variables = ("ZYNQ7_CHIPDB", "PRJXRAY_DB_DIR")
    timing_file = NEXTPNR_REPORT
    caveat = (
        "This Fmax is optimistic: nextpnr leaves out the hard blocks and most wire delay. "
        f"`safe_mhz` is {NEXTPNR_FLATTERY} times less."
    )

    def commands(self) -> list[str]:
        part = self.board.part
        database = f'"$PRJXRAY_DB_DIR/{_DATABASES[part[3].lower()]}"'
        return [
            "# ZYNQ7_CHIPDB is the chip database, or the folder that holds it.",
            'chipdb="$ZYNQ7_CHIPDB"',
            f"for name in chipdb-{part[:7]}.bin {part.partition('-')[0]}.bin; do",
            '    if [ -f "$ZYNQ7_CHIPDB/$name" ]; then chipdb="$ZYNQ7_CHIPDB/$name"; fi',
            "done",
            f'nextpnr-himbaechel --device {part} --chipdb "$chipdb" -o xdc=top.xdc -o fasm=top.fasm'
            f" --json top.json --freq {self.goal_mhz:.5g} --report {self.timing_file}"
            + " --timing-allow-fail"
            * self.is_zynq,
            _CHECK_TIES,
            f"fasm2frames --part {part} --db-root {database} top.fasm > top.frames",
            f"xc7frames2bit --part_file {database}/{part}/part.yaml --part_name {part}"
            f" --frm_file top.frames --output_file {BITSTREAM}",
            *self.last_words(),
        ]
