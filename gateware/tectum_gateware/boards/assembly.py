"""Puts a core on a board, behind that board's host link."""

from tectum.boards import Board
from tectum.hardware.protocol import DEFAULT_IP
from tectum_gateware.boards.ecp5 import Ecp5Top
from tectum_gateware.boards.top import BoardTop
from tectum_gateware.boards.virtex6 import Virtex6Top
from tectum_gateware.boards.xilinx import Xc7SerialTop
from tectum_gateware.boards.zynq import ZynqTop
from tectum_gateware.cores.core import Core
from tectum_gateware.links.systems import SerialSystem, UdpSystem, ZynqSystem


def assemble(board: Board, core: Core, ip: str = DEFAULT_IP) -> BoardTop:
    """`ip` is the address of a board with Ethernet."""
    serial_top = Ecp5Top if board.family.name == "ecp5" else Xc7SerialTop
    return {
        "zynq": lambda: ZynqTop(board, ZynqSystem(core)),
        "udp": lambda: Virtex6Top(board, UdpSystem(core, ip=ip)),
        "serial": lambda: serial_top(board, SerialSystem(core)),
    }[board.family.link.kind]()
