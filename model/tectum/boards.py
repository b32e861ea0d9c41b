"""The supported boards and what their FPGAs hold."""

from dataclasses import dataclass

from tectum.errors import TectumError


@dataclass(frozen=True)
class Board:
    """`brams` counts 36 Kb blocks on Xilinx and 18 Kb blocks on ECP5."""

    name: str
    family: str
    part: str
    luts: int
    memory_luts: int
    ffs: int
    brams: float
    dsps: int


_ZYNQ_7020 = {"luts": 53_200, "memory_luts": 17_400, "ffs": 106_400, "brams": 140, "dsps": 220}

BOARDS = {
    board.name: board
    for board in (
        Board("zedboard", "xc7", "xc7z020clg484-1", **_ZYNQ_7020),
        Board("pynq-z2", "xc7", "xc7z020clg400-1", **_ZYNQ_7020),
        Board("arty-z7-20", "xc7", "xc7z020clg400-1", **_ZYNQ_7020),
        Board("ml605", "xc6v", "xc6vlx240t-ff1156-1", 150_720, 58_400, 301_440, 416, 768),
        Board("ulx3s", "ecp5", "LFE5U-85F-6BG381C", 83_640, 62_730, 83_640, 208, 156),
    )
}
DEFAULT_BOARD = "zedboard"


def find_board(name: str) -> Board:
    if name.lower() not in BOARDS:
        raise TectumError(f"There is no board {name!r}. Choose one of {', '.join(BOARDS)}.")
    return BOARDS[name.lower()]
