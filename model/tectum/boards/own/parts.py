"""What a part's name tells: its family, and for the common ones their capacity."""

import re
from dataclasses import replace

from tectum.boards.families import Family, Link
from tectum.boards.families.ecp5 import ECP5
from tectum.boards.families.xc6v import XC6V
from tectum.boards.families.xc7 import XC7
from tectum.hardware.resources import Resources

# Nothing of it has been routed, so its costs and its clock are the 7 series'.
ULTRASCALE_PLUS = replace(
    XC7,
    name="ultrascale+",
    # Yosys leaves a DSP48E2's registers and sums in the fabric, so that a tile takes more.
    convnet_logic=(XC7.convnet_logic[0], Resources(1880, 4175, 0, 0, 70)),
    synthesis="synth_xilinx -flatten -family xcup",
    toolchains=("Vivado",),
    routes_netlist=False,
)
# Each family, what its parts' names start with, and an example.
FAMILIES: dict[str, tuple[Family, str, str]] = {
    "xc7": (XC7, r"xc7[aksvz]", "xc7a35ticsg324-1L"),
    "ultrascale+": (ULTRASCALE_PLUS, r"xc(zu|k2|[akv]u\d+p)", "xczu3eg-sbva484-1-e"),
    "xc6v": (XC6V, r"xc6v", "xc6vlx240t-ff1156-1"),
    "ecp5": (ECP5, r"lfe5u", "LFE5U-25F-6BG381C"),
}
_SERIAL_ON_XILINX = {
    "events": Resources(1700, 2800, 4, 0, 190),
    "video": Resources(900, 1450, 1, 0, 60),
}
_REGISTERS = {"events": Resources(500, 1100, 0, 0, 60), "video": Resources(150, 350, 0, 0, 0)}
SERIAL_ON_XILINX = ECP5.link._replace(logic=_SERIAL_ON_XILINX, ram_block_bytes=4096)
CORE_ALONE = Link("core", _REGISTERS)

# LUTs, block RAMs and multipliers, from the makers' product tables.
_CAPACITIES = {
    "lfe5u[m5g]*-12f": (12_144, 32, 28),
    "lfe5u[m5g]*-25f": (24_288, 56, 28),
    "lfe5u[m5g]*-45f": (43_848, 108, 72),
    "lfe5u[m5g]*-85f": (83_640, 208, 156),
    "xc6vlx240t": (150_720, 416, 768),
    "xc7a15t": (10_400, 25, 45),
    "xc7a35t": (20_800, 50, 90),
    "xc7a50t|xc7s50": (32_600, 75, 120),
    "xc7a75t": (47_200, 105, 180),
    "xc7a100t": (63_400, 135, 240),
    "xc7a200t": (134_600, 365, 740),
    "xc7k70t": (41_000, 135, 240),
    "xc7k160t": (101_400, 325, 600),
    "xc7k325t": (203_800, 445, 840),
    "xc7s25": (14_600, 45, 80),
    "xc7z007s": (14_400, 50, 66),
    "xc7z010": (17_600, 60, 80),
    "xc7z020": (53_200, 140, 220),
    "xck26": (117_120, 144, 1248),
    "xczu3[ce]g": (70_560, 216, 360),
}


def family_of(part: str) -> str | None:
    names = (name for name, (_, start, _) in FAMILIES.items() if re.match(start, part.lower()))
    return next(names, None)


def capacity_of(part: str) -> dict[str, int]:
    """As a `budget` has it. Empty for a part that is not listed."""
    found = (sizes for name, sizes in _CAPACITIES.items() if re.match(name, part.lower()))
    return dict(zip(("luts", "brams", "dsps"), next(found, ()), strict=False))
