"""The PYNQ-Z2. The pins are from Xilinx's base.xdc for it."""

from tectum.boards.board import Board
from tectum.boards.families.xc7 import XC7, XC7Z020
from tectum.boards.pins import Pinout, Pins, aer


def _pins() -> Pinout:
    pmod_a, pmod_b = "Y18 Y19 Y16 Y17 U18 U19 W18 W19", "W14 Y14 T11 T10"
    return {"led": Pins("R14", output=True), **aer(f"{pmod_a} {pmod_b}".split())}


BOARD = Board("pynq-z2", XC7, "xc7z020clg400-1", XC7Z020, _pins)
