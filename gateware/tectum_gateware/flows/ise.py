"""ISE 14.7's flow for the Virtex-6, from the Verilog."""

import re
from pathlib import Path

from tectum.errors import TectumError
from tectum_gateware.flows.constraints import ucf
from tectum_gateware.flows.timing import Timing
from tectum_gateware.flows.toolchain import BITSTREAM, Toolchain

# ISE's programs exit with 0 whether or not timing is met. Only the report tells.
_MET = "All constraints were met."


class Ise(Toolchain):
    name = "ISE"
    programs = ("xst", "ngdbuild", "map", "par", "trce", "bitgen")
    timing_file = "top.twr"
    by_products = ("top.ngc", "top.ngd", "top_map.ncd", "top.ncd", "top.pcf")

    def files(self) -> dict[str, str]:
        return {
            "top.ucf": ucf(self.pinout, self.board.oscillator_mhz),
            "top.prj": "verilog work top.v\n",
            "top.xst": "run\n-ifn top.prj\n-ofn top.ngc\n-top top\n-define {SYNTHESIS}\n"
            f"-p {self.board.part}\n",
        }

    def commands(self) -> list[str]:
        return [
            "xst -ifn top.xst",
            "ngdbuild -uc top.ucf top.ngc top.ngd",
            "map -w -ol high -pr b -o top_map.ncd top.ngd top.pcf",
            "par -w -ol high top_map.ncd top.ncd top.pcf",
            f"trce -v 10 -o {self.timing_file} top.ncd top.pcf",
            f'grep -F "{_MET}" {self.timing_file}',
            f"bitgen -w top.ncd {BITSTREAM} top.pcf",
        ]

    def timing(self, folder: Path) -> Timing:
        report = (folder / self.timing_file).read_text(errors="replace")
        fmax = re.search(r"Maximum frequency: *([\d.]+)MHz", report)
        if not fmax:
            raise TectumError(f"ISE's {self.timing_file} gives no maximum frequency.")
        return Timing(float(fmax[1]), self.mhz if _MET in report else 0, self.mhz)
