"""The clock that each system is built for."""

from tectum.boards import Board

_CLOCK_MHZ = {
    "xc7": {"events": 125, "video": 150},
    "xc6v": {"events": 125, "video": 125},  # gigabit Ethernet's
    "ecp5": {"events": 100, "video": 100},
}


def clock_mhz(board: Board, engine: str) -> int:
    return _CLOCK_MHZ[board.family][engine]
