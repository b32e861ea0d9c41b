"""What `--on`, `--link` and `--board` mean."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import tectum
from tectum.boards import BOARD_CHOICES, DEFAULT_BOARD

On = Annotated[Literal["cpu", "rtl", "board"], Option(help="What runs the model.")]
BoardOption = Annotated[str, Option(help=f"One of {BOARD_CHOICES}.")]
Link = Annotated[str | None, Option(metavar="URL", help="How to reach the board.")]


def back_end(
    model: Path, on: str, link: str | None, board: str = DEFAULT_BOARD
) -> AbstractContextManager[Any]:
    """A loaded driver, or None for the CPU."""
    if (on == "board") != bool(link):
        from tectum_firmware.links.url import FORMS

        raise tectum.TectumError(f"`--on board` and `--link` go together. A link is {FORMS}.")
    if on == "rtl":
        from tectum_sim.device import open_driver

        return open_driver(model, board)
    return tectum.open_board(model, link, board) if link else nullcontext()
