"""Puts a core on a board, behind that board's host link."""

from tectum.boards import Board
from tectum.hardware.protocol import DEFAULT_IP
from tectum_gateware.boards.ml605 import Ml605Top
from tectum_gateware.boards.top import BoardTop
from tectum_gateware.boards.ulx3s import Ulx3sTop
from tectum_gateware.boards.zynq import ZynqTop
from tectum_gateware.cores.core import Core
from tectum_gateware.links.systems import SerialSystem, UdpSystem, ZynqSystem


def assemble(board: Board, core: Core, ip: str = DEFAULT_IP) -> BoardTop:
    """`ip` is the address of a board with Ethernet."""
    if board.family == "xc7":
        return ZynqTop(board, ZynqSystem(core))
    if board.family == "xc6v":
        return Ml605Top(board, UdpSystem(core, ip=ip))
    return Ulx3sTop(board, SerialSystem(core))
