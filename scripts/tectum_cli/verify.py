"""`tectum verify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tectum
from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError
from tectum_cli.back_end import BoardOption
from tectum_cli.event_options import ColumnsOption, SensorOption, TimeUnitOption
from tectum_cli.printing import JsonFlag, show

app = typer.Typer()


@app.command()
def verify(
    model: Annotated[Path, typer.Argument(help="A model of any kind.")],
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="A recording, a video, a folder of data, or a .npy batch."
        ),
    ],
    rom: Annotated[
        Path | None, typer.Option(help="Load the RTL from this folder of `tectum export`.")
    ] = None,
    board: BoardOption = DEFAULT_BOARD,
    chips: Annotated[
        int | None,
        typer.Option(min=1, help="How many chips or frames (32), or inputs of a network (1)."),
    ] = None,
    wave: Annotated[
        Path | None, typer.Option(metavar="OUT.fst", help="A waveform round the first mismatch.")
    ] = None,
    sensor: SensorOption = None,
    columns: ColumnsOption = None,
    time_unit: TimeUnitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Simulate the RTL, and compare all that it answers with the exact model."""
    reading: dict[str, Any] = {"sensor": sensor, "columns": columns, "time_unit": time_unit}
    result = tectum.verify(model, source, rom=rom, board=board, wave=wave, chips=chips, **reading)
    show(result, as_json)
    if result["first_difference"]:
        raise TectumError(f"Verification failed. {result['first_difference']}")
