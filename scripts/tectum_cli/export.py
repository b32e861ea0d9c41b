"""`tectum export`."""

from pathlib import Path
from typing import Annotated

import typer

import tectum
from tectum.boards import DEFAULT_BOARD
from tectum_cli.back_end import BoardOption
from tectum_cli.printing import JsonFlag, show

app = typer.Typer()


@app.command()
def export(
    model: Annotated[Path, typer.Argument(help="A model file of either engine.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    board: BoardOption = DEFAULT_BOARD,
    as_json: JsonFlag = False,
) -> None:
    """Write a model's ROM files, and the manifest that the firmware loads them by."""
    manifest = tectum.export(model, output, board)
    summary = {key: manifest[key] for key in ("engine", "board", "classes", "files")}
    show({"folder": output, **summary}, as_json)
