"""`tectum events run` and `tectum events import`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tectum
from tectum.boards import DEFAULT_BOARD
from tectum_cli import live_options as live
from tectum_cli.back_end import BoardOption, Link, On, back_end
from tectum_cli.event_options import (
    LIVE_SOURCES,
    BinaryOption,
    ColumnsOption,
    SensorOption,
    TimeUnitOption,
)
from tectum_cli.printing import JsonFlag, show

app = typer.Typer()


@app.command()
def run(
    model: Annotated[Path, typer.Argument(help="An event model.")],
    source: Annotated[str, typer.Argument(help=f"A recording, {LIVE_SOURCES}")],
    output: live.Output = None,
    every_event: Annotated[
        bool, typer.Option("--every-event", help="Write a row for each kept event instead.")
    ] = False,
    video: Annotated[Path | None, typer.Option(help="An MP4 file that draws the results.")] = None,
    on: On = "cpu",
    link: Link = None,
    board: BoardOption = DEFAULT_BOARD,
    sensor: SensorOption = None,
    columns: ColumnsOption = None,
    time_unit: TimeUnitOption = None,
    binary: BinaryOption = False,
    show_page: live.Show = False,
    show_at: live.ShowAt = None,
    reopen: live.Reopen = None,
    mavlink: live.Mavlink = None,
    target: live.Target = "landing_pad",
    fov: live.Fov = None,
    autopilot: live.Autopilot = "ardupilot",
    system_id: live.SystemId = 1,
    as_json: JsonFlag = False,
) -> None:
    """Classify and locate the objects in a recording, or before a camera."""
    if every_event and output is None:
        raise typer.BadParameter("--every-event needs a file to write. Add -o OUT.csv.")
    options: dict[str, Any] = {"sensor": sensor, "columns": columns, "time_unit": time_unit}
    options |= {"binary": binary, "every_event": every_event, "video": video}
    watching = live.live_of(show_page, show_at, reopen, mavlink, target, fov, autopilot, system_id)
    with back_end(model, on, link, board) as driver:
        result = tectum.events.write_run(
            model, source, output, driver=driver, live=watching, **options
        )
    show(result, as_json, aside=output == "-")


@app.command("import")
def import_(
    folder: Annotated[Path, typer.Argument(help="Holds kd_tree.mif and the two svm_*.mif.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    sensor: Annotated[str, typer.Option(metavar="WxH", help="The ROMs do not say.")] = "240x180",
    as_json: JsonFlag = False,
) -> None:
    """Make a model from ROM files in the form that the PCA-RECT authors published."""
    from tectum.events.fpga.authors import import_roms
    from tectum.events.recording import parse_sensor
    from tectum.files.model_file import check_model_output

    check_model_output(output, folder)
    model = import_roms(folder, parse_sensor(sensor))
    model.save(output)
    params = model.params
    show({"classes": model.classes, "words": params.words, "depth": params.depth}, as_json)
