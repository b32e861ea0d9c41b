"""`tectum verify`."""

from pathlib import Path
from typing import Annotated

import typer

from tectum.boards import BOARDS, DEFAULT_BOARD
from tectum.errors import TectumError
from tectum_cli.event_options import ColumnsOption, SensorOption, TimeUnitOption
from tectum_cli.printing import JsonFlag, show

app = typer.Typer()


@app.command()
def verify(
    model: Annotated[Path, typer.Argument(help="A model of either engine.")],
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A recording, a video, or a folder of data.")
    ],
    rom: Annotated[
        Path | None, typer.Option(help="Load the RTL from this folder of `tectum export`.")
    ] = None,
    board: Annotated[str, typer.Option(help=f"One of {', '.join(BOARDS)}.")] = DEFAULT_BOARD,
    chips: Annotated[int, typer.Option(min=1, help="For video: how many chips to run.")] = 32,
    sensor: SensorOption = None,
    columns: ColumnsOption = None,
    time_unit: TimeUnitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Simulate the RTL, and compare all that it answers with the exact model."""
    from tectum.files.model_file import ModelFile

    stored = ModelFile.load(model)
    if stored.engine == "events":
        from tectum_sim.verify.events import verify_files

        result = verify_files(
            stored,
            source,
            rom=rom,
            board=board,
            sensor=sensor,
            columns=columns,
            time_unit=time_unit,
        )
    else:
        from tectum_sim.verify.convnet import verify

        result = verify(stored, source, rom=rom, board=board, chips=chips)
    show(result, as_json)
    if result["first_difference"]:
        raise TectumError(f"Verification failed. {result['first_difference']}")
