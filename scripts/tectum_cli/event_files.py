"""`tectum events record`, `simulate`, `info` and `convert`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tectum
from tectum_cli import live_options as live
from tectum_cli.event_options import (
    LIVE_SOURCES,
    BinaryOption,
    ColumnsOption,
    SensorOption,
    TimeUnitOption,
)
from tectum_cli.printing import JsonFlag, show
from tectum_cli.video_options import Fps

app = typer.Typer()

_File = Annotated[Path, typer.Argument(metavar="FILE", help="An event recording, in any format.")]


@app.command()
def record(
    source: Annotated[str, typer.Argument(metavar="CAMERA", help=LIVE_SOURCES)],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Such as recordings/cup.")
    ],
    seconds: Annotated[
        float | None, typer.Option(help="Stop after so long. [default: at Ctrl-C]")
    ] = None,
    sensor: SensorOption = None,
    columns: ColumnsOption = None,
    time_unit: TimeUnitOption = None,
    binary: BinaryOption = False,
    show_page: live.Show = False,
    show_at: live.ShowAt = None,
    reopen: live.Reopen = None,
    as_json: JsonFlag = False,
) -> None:
    """Save a camera's events as a new recording in a class's folder."""
    reading: dict[str, Any] = {"sensor": sensor, "columns": columns, "time_unit": time_unit}
    watching = live.live_of(show_page, show_at, reopen)
    result = tectum.events.record(source, output, seconds, live=watching, binary=binary, **reading)
    show(result, as_json)


@app.command()
def info(
    file: _File,
    preview: Annotated[
        Path | None,
        typer.Option(
            "--preview", "-o", metavar="OUT.png", help="Draw orientation, rate and hot pixels."
        ),
    ] = None,
    sensor: SensorOption = None,
    columns: ColumnsOption = None,
    time_unit: TimeUnitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Describe a recording."""
    from tectum.events.data.summary import summarise
    from tectum.events.recording import open_recording

    recording = open_recording(file, sensor=sensor, columns=columns, time_unit=time_unit)
    if preview is None:
        show(summarise(recording), as_json)
        return
    from tectum.events.outputs.preview import write_preview

    show(write_preview(recording, preview), as_json)


@app.command()
def convert(
    file: _File,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv or .npy file.")],
    start: Annotated[float | None, typer.Option(help="Seconds after the first event.")] = None,
    end: Annotated[
        float | None, typer.Option(help="The same, for the first time left out.")
    ] = None,
    start_us: Annotated[
        int | None, typer.Option(help="As --start, on the file's own clock.")
    ] = None,
    end_us: Annotated[int | None, typer.Option(help="As --end, on the file's own clock.")] = None,
    sensor: SensorOption = None,
    columns: ColumnsOption = None,
    time_unit: TimeUnitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a recording's events as t_us,x,y,p."""
    from tectum.events.outputs.convert import cut_by_time, write_events
    from tectum.events.recording import open_recording
    from tectum.files.output import refuse_overwrite

    refuse_overwrite(output, file)
    recording = open_recording(file, sensor=sensor, columns=columns, time_unit=time_unit)
    events = write_events(output, cut_by_time(recording, start, end, start_us, end_us))
    counts = {"out_of_order": recording.out_of_order, "dropped": recording.dropped}
    show({"events": events, **counts, "output": str(output)}, as_json)


@app.command()
def simulate(
    clip: Annotated[Path, typer.Argument(help="A video, a labelled clip, or a set of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A folder.")],
    contrast: Annotated[
        float, typer.Option(help="The change of log intensity that gives an event.")
    ] = 0.2,
    fps: Fps = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same events.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Turn video into event recordings, with their boxes."""
    show(tectum.events.simulate(clip, output, contrast=contrast, fps=fps, seed=seed), as_json)
