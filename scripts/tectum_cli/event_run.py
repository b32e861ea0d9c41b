"""`tectum events run` and `tectum events import`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from tectum_cli.event_options import ColumnsOption, SensorOption, TimeUnitOption
from tectum_cli.printing import JsonFlag, show

app = typer.Typer()


@app.command()
def run(
    model: Annotated[Path, typer.Argument(help="An event model.")],
    file: Annotated[Path, typer.Argument(help="A recording.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV file for the detections.")
    ] = None,
    every_event: Annotated[
        bool, typer.Option("--every-event", help="Write a row for each kept event instead.")
    ] = False,
    video: Annotated[Path | None, typer.Option(help="An MP4 file that draws the results.")] = None,
    on: Annotated[Literal["cpu", "rtl", "board"], typer.Option(help="The back end.")] = "cpu",
    link: Annotated[str | None, typer.Option(metavar="URL", help="How to reach the board.")] = None,
    sensor: SensorOption = None,
    columns: ColumnsOption = None,
    time_unit: TimeUnitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Classify and locate the objects in a recording."""
    from tectum.events.recording import open_recording
    from tectum.events.running import run
    from tectum.files.model_file import ModelFile
    from tectum.files.output import refuse_overwrite, refuse_same_name

    if every_event and output is None:
        raise typer.BadParameter("--every-event needs a file to write. Add -o OUT.csv.")
    refuse_same_name(output, video)
    for path in output, video:
        refuse_overwrite(path, model, file)
    model_file = ModelFile.load(model, "events")
    recording = open_recording(file, sensor=sensor, columns=columns, time_unit=time_unit)
    with ExitStack() as devices:
        engine = None
        if on != "cpu" or link:
            from tectum.events.fpga.device_engine import DeviceEngine
            from tectum_sim.device import open_driver

            engine = DeviceEngine(devices.enter_context(open_driver(model_file, on, link)))
        result = run(
            model_file,
            recording,
            engine=engine,
            output=output,
            every_event=every_event,
            video=video,
        )
    show(result, as_json)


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
