"""`--board`."""

from typing import Annotated

from typer import Option

from tectum.boards import BOARD_CHOICES

BoardOption = Annotated[str, Option(help=f"One of {BOARD_CHOICES}.")]
