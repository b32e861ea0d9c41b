"""The boards, a file each, and in `families` what boards with one kind of FPGA share.

A module of this folder that has a `BOARD` is a board: nothing else needs to list it. `own`
reads a user's board from a TOML file.
"""

import importlib
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tectum.boards.board import Board
from tectum.errors import TectumError

__all__ = ["BOARDS", "BOARD_CHOICES", "DEFAULT_BOARD", "Board", "find_board"]

DEFAULT_BOARD = "zedboard"


def _found() -> dict[str, Board]:
    modules = (
        importlib.import_module(f"{__name__}.{each.name}")
        for each in pkgutil.iter_modules(__path__)
    )
    boards = [module.BOARD for module in modules if hasattr(module, "BOARD")]
    return {board.name: board for board in sorted(boards, key=lambda b: b.name != DEFAULT_BOARD)}


BOARDS = _found()
SHIPPED_FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("own/*.toml"))}
BOARD_CHOICES = f"{', '.join([*BOARDS, *SHIPPED_FILES])}, or your own FILE.toml"


def find_board(board: str | Path | Mapping[str, Any] | Board) -> Board:
    """The board of that name, of a TOML file or of its table, or `board` itself."""
    if isinstance(board, Board):
        return board
    if str(board).lower() in BOARDS:
        return BOARDS[str(board).lower()]
    from tectum.boards.own.board_file import board_of, read_board

    if isinstance(board, Mapping):
        return board_of(board)
    if str(board).lower() in SHIPPED_FILES:
        return read_board(SHIPPED_FILES[str(board).lower()])
    if Path(board).suffix.lower() != ".toml":
        raise TectumError(f"There is no board {str(board)!r}. Choose one of {BOARD_CHOICES}.")
    return read_board(Path(board))
