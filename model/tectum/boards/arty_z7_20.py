"""The Arty Z7-20."""

from tectum.boards.board import Board
from tectum.boards.families.xc7 import XC7, XC7Z020
from tectum.boards.pins import Pinout, Pins, aer, site


def _pins() -> Pinout:
    from amaranth_boards.arty_z7 import ArtyZ720Platform

    platform = ArtyZ720Platform()
    ja, jb = (list(platform.connectors["pmod", number].mapping.values()) for number in (0, 1))
    return {"led": Pins(site(platform, "led"), output=True), **aer(ja + jb[:4])}


BOARD = Board("arty-z7-20", XC7, "xc7z020clg400-1", XC7Z020, _pins)
