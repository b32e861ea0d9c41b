"""The open flow for the Zynq-7020, from Yosys's netlist."""

from pathlib import Path

from tectum_gateware.flows.fpga_manager import ZynqToolchain
from tectum_gateware.flows.timing import Timing, read_nextpnr_report
from tectum_gateware.flows.toolchain import BITSTREAM


class OpenXc7(ZynqToolchain):
    name = "openXC7"
    programs = ("nextpnr-himbaechel", "fasm2frames", "xc7frames2bit")
    variables = ("ZYNQ7_CHIPDB", "PRJXRAY_DB_DIR")
    timing_file = "report.json"
    caveat = "This Fmax is optimistic: nextpnr times neither DSP paths nor RAMB36 outputs."

    def commands(self) -> list[str]:
        part, database = self.board.part, '"$PRJXRAY_DB_DIR/zynq7"'
        return [
            "# ZYNQ7_CHIPDB is the chip database, or the folder that holds it.",
            'chipdb="$ZYNQ7_CHIPDB"',
            f"for name in chipdb-{part[:7]}.bin {part.partition('-')[0]}.bin; do",
            '    if [ -f "$ZYNQ7_CHIPDB/$name" ]; then chipdb="$ZYNQ7_CHIPDB/$name"; fi',
            "done",
            f'nextpnr-himbaechel --device {part} --chipdb "$chipdb" -o xdc=top.xdc -o fasm=top.fasm'
            f" --json top.json --freq {self.mhz} --report {self.timing_file}",
            f"fasm2frames --part {part} --db-root {database} top.fasm > top.frames",
            f"xc7frames2bit --part_file {database}/{part}/part.yaml --part_name {part}"
            f" --frm_file top.frames --output_file {BITSTREAM}",
        ]

    def timing(self, folder: Path) -> Timing:
        return read_nextpnr_report(folder / self.timing_file)
