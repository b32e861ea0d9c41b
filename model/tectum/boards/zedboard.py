"""The ZedBoard. The pins are from Digilent's Zedboard-Master.xdc."""

from tectum.boards.board import Board
from tectum.boards.families.xc7 import XC7, XC7Z020
from tectum.boards.pins import Pinout, Pins, aer


def _pins() -> Pinout:
    pmod_ja, pmod_jb = "Y11 AA11 Y10 AA9 AB11 AB10 AB9 AA8", "W12 W11 V10 W8"
    return {"led": Pins("T22", output=True), **aer(f"{pmod_ja} {pmod_jb}".split())}


BOARD = Board("zedboard", XC7, "xc7z020clg484-1", XC7Z020, _pins)
