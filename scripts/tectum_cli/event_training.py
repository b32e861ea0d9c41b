"""`tectum events train` and `tectum events eval`."""

import time
from pathlib import Path
from typing import Annotated

import typer

import tectum
from tectum.boards import DEFAULT_BOARD
from tectum.files.output import atomic_file, refuse_overwrite
from tectum_cli.event_options import ColumnsOption, SensorOption, TimeUnitOption
from tectum_cli.printing import JsonFlag, show
from tectum_cli.renaming import RenameOption, renames

app = typer.Typer()

Data = Annotated[Path, typer.Argument(help="A folder of recordings, labelled or by class.")]
Jobs = Annotated[int | None, typer.Option(help="Cores to use. [default: all]")]


@app.command()
def train(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    preset: Annotated[
        str,
        typer.Option(help="default, scene, paper-fpga, or in software only pca-rect or vpca-rect."),
    ] = "default",
    holdout: Annotated[
        float | None, typer.Option(help="Leave out this last share of each recording, such as 0.2.")
    ] = None,
    board: Annotated[
        str, typer.Option(help="The board to fit: a name, FILE.toml, or all.")
    ] = DEFAULT_BOARD,
    like: Annotated[
        Path | None,
        typer.Option(metavar="PROJECT", help="Fit this built project, with no new bitstream."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    crop: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Use only this part of the sensor.")
    ] = None,
    downscale: Annotated[
        int | None, typer.Option(help="Merge this many pixels each way. [default: as needed]")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Pin a setting. May be repeated."),
    ] = None,
    jobs: Jobs = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
    ] = None,
    rename: RenameOption = None,
    sensor: SensorOption = None,
    columns: ColumnsOption = None,
    time_unit: TimeUnitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a model on labelled recordings."""
    start = time.perf_counter()
    from tectum.events.engines import model_of
    from tectum.events.training.settings import read_settings
    from tectum.files.model_file import check_model_output

    check_model_output(output, data)
    scaling = {"crop": crop, "downscale": downscale}
    given = [f"{name}={value}" for name, value in scaling.items() if value is not None]
    # Opened first, so that a place that can't be written is refused before the long work.
    with atomic_file(output) as temporary:
        model_file = tectum.events.train(
            data,
            preset=preset,
            holdout=holdout,
            board=board,
            like=like,
            seed=seed,
            settings=read_settings(given + (assignments or [])),
            jobs=jobs,
            cluster=cluster,
            rename=renames(rename),
            sensor=sensor,
            columns=columns,
            time_unit=time_unit,
        )
        model_file.save(temporary)
    notes = model_file.parameters["notes"]
    result = {
        "classes": model_file.classes,
        "sensor": list(model_of(model_file).params.sensor),
        **{name: value for name, value in notes.items() if value is not None},
        "seconds": time.perf_counter() - start,
    }
    show(result, as_json)


@app.command("eval")
def evaluate(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    data: Data,
    holdout: Annotated[
        float | None, typer.Option(help="Score only windows of this last share of each recording.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option("--report", "--output", "-o", help="Also write it: .png, .svg, .pdf or .md."),
    ] = None,
    jobs: Jobs = None,
    rename: RenameOption = None,
    sensor: SensorOption = None,
    columns: ColumnsOption = None,
    time_unit: TimeUnitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Report a model's accuracy and, where there are boxes, how well it finds objects."""
    from tectum.events.data.finding import data_files
    from tectum.events.outputs.report import check_report_name, report_text, write_report

    if report:
        check_report_name(report)
        refuse_overwrite(report, model, *data_files(data))
    evaluation = tectum.events.evaluate(
        model,
        data,
        holdout=holdout,
        jobs=jobs,
        rename=renames(rename),
        sensor=sensor,
        columns=columns,
        time_unit=time_unit,
    )
    if report:
        write_report(evaluation, report)
    if as_json:
        show(evaluation.figures(), as_json)
    else:
        print(report_text(evaluation))


@app.command()
def sweep(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The plot: .png, .svg or .pdf.")],
    holdout: Annotated[
        float | None, typer.Option(help="Leave out this last share of each recording.")
    ] = None,
    jobs: Jobs = None,
    rename: RenameOption = None,
    sensor: SensorOption = None,
    columns: ColumnsOption = None,
    time_unit: TimeUnitOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Plot the paper's sweeps of grid, radius, components and codebook size."""
    from tectum.events.data.dataset import open_dataset
    from tectum.events.data.finding import data_files
    from tectum.events.training.sweeps import write_sweeps

    refuse_overwrite(output, *data_files(data))
    dataset = open_dataset(
        data, "train", rename=renames(rename), sensor=sensor, columns=columns, time_unit=time_unit
    )
    points = write_sweeps(dataset, output, holdout=holdout, jobs=jobs)
    show({"points": [point._asdict() for point in points], "plot": output}, as_json)
