"""The boards, a file each, and in `families` what boards with one kind of FPGA share.

A module of this folder that has a `BOARD` is a board: nothing else needs to list it.
"""

import importlib
import pkgutil

from tectum.boards.board import Board
from tectum.errors import TectumError

__all__ = ["BOARDS", "DEFAULT_BOARD", "Board", "find_board"]

DEFAULT_BOARD = "zedboard"


def _found() -> dict[str, Board]:
    modules = (
        importlib.import_module(f"{__name__}.{each.name}")
        for each in pkgutil.iter_modules(__path__)
    )
    boards = [module.BOARD for module in modules if hasattr(module, "BOARD")]
    return {board.name: board for board in sorted(boards, key=lambda b: b.name != DEFAULT_BOARD)}


BOARDS = _found()


def find_board(board: str | Board) -> Board:
    """The board of that name, or `board` itself."""
    if isinstance(board, Board):
        return board
    if board.lower() not in BOARDS:
        raise TectumError(f"There is no board {board!r}. Choose one of {', '.join(BOARDS)}.")
    return BOARDS[board.lower()]
