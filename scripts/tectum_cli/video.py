"""`tectum video ...`"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError
from tectum.output import atomic_file, refuse_overwrite, refuse_same_name
from tectum_cli.printing import JsonFlag, show

if TYPE_CHECKING:
    from tectum.video.classifier import Forward
    from tectum.video.model import VideoModel

app = typer.Typer()

ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="From `video train` or `import`.")]
ModelOutput = Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The file to write.")]
Camera = Annotated[Literal["auto", "fixed", "moving"], Option(help="Whether the camera moves.")]
Features = Annotated[
    Literal["corners", "sift"], Option(help="What registers a moving camera's frames.")
]
Pathways = Annotated[str, Option(help="Where candidates come from.")]
Threshold = Annotated[
    float | None, Option(help="The least score that is accepted. [default: the model's]")
]
Iou = Annotated[float, Option(help="The least intersection over union of a hit.")]
Plot = Annotated[
    Path | None, Option(metavar="OUT.png", help="Plot Pd against false positives per image.")
]
ALL_PATHWAYS = "motion,form,links"


@app.command()
def train(
    data: Annotated[list[Path], Argument(help="Folders with boxes.csv beside videos or images.")],
    output: ModelOutput,
    preset: Annotated[str, Option(help="The network: compact, or the paper's neovus.")] = "compact",
    steps: Annotated[
        int | None, Option(help="Batches to train on. [default: by the amount of data]")
    ] = None,
    seed: int = 0,
    as_json: JsonFlag = False,
) -> None:
    """Train a model on boxed clips and stills."""
    start = time.perf_counter()
    from tectum.video.dataset import find_clips

    clips = find_clips(*data)
    for clip in clips:
        refuse_overwrite(output, clip.frames.source, clip.folder / "boxes.csv")
    with _video_extra():
        from tectum.video.training.train import train as train_model
    with atomic_file(output) as temporary:
        model = train_model(clips, preset, steps, seed)
        model.save(temporary)
    seconds = time.perf_counter() - start
    show({"classes": model.classes, "seconds": seconds, "macs": model.network.macs}, as_json)


@app.command("import")
def import_(
    network: Annotated[Path, Argument(metavar="NET.onnx", help="A classifier of square chips.")],
    output: ModelOutput,
    classes: Annotated[
        str | None, Option(metavar="A,B,...", help="The outputs' names; `background` is no object.")
    ] = None,
    calibrate: Annotated[
        Path | None, Option(metavar="VIDEO", help="A video or data to calibrate the quantiser on.")
    ] = None,
    detector: Annotated[
        Path | None, Option(metavar="MODEL", help="Take the detector's settings from this model.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a model with your own network as the classifier."""
    from tectum.video.model import VideoModel

    with _video_extra():
        from tectum.video.importing import import_network
    refuse_overwrite(output, network, calibrate or network)
    settings = VideoModel.load(detector).settings if detector else None
    model = import_network(network, _names(classes) if classes else None, calibrate, settings)
    model.save(output)
    show({"classes": model.classes, "macs": model.network.macs}, as_json)


@app.command("eval")
def evaluate(
    model_path: ModelArgument,
    data: Annotated[list[Path], Argument(help="Folders of labelled clips or stills.")],
    iou: Iou = 0.2,
    threshold: Threshold = None,
    camera: Camera = "auto",
    features: Features = "corners",
    pathways: Pathways = ALL_PATHWAYS,
    plot: Plot = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a model on labelled data, with the float network beside the integer one."""
    from tectum.video import curves, evaluation
    from tectum.video.dataset import find_clips
    from tectum.video.settings import Viewing

    if plot:
        curves.check_plot_name(plot)
    model, viewing = _load(model_path, threshold), Viewing(camera, features, _names(pathways))
    figures, trials = evaluation.evaluate(model, find_clips(*data), viewing, iou)
    if plot:
        curves.plot_curves(trials, iou, plot)
    if as_json:
        return show(figures, as_json)
    layers = {f"layer {row.pop('layer')}": row for row in figures.pop("layers")}
    for title, row in (figures.pop("clips") | layers).items():
        figures[title] = {key: round(x, 3) if isinstance(x, float) else x for key, x in row.items()}
    return show(figures, as_json)


@app.command()
def run(
    model_path: ModelArgument,
    source: Annotated[
        str, Argument(metavar="VIDEO", help="A file, a folder of pictures, or a camera.")
    ],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="OUT.csv", help="Write the boxes.")
    ] = None,
    video: Annotated[
        Path | None, Option(metavar="OUT.mp4", help="Write the video with its boxes drawn in.")
    ] = None,
    camera: Camera = "auto",
    features: Features = "corners",
    pathways: Pathways = ALL_PATHWAYS,
    threshold: Threshold = None,
    budget: Annotated[
        int | None, Option(min=1, max=2000, help="Candidates a frame. [default: the model's]")
    ] = None,
    stills: Annotated[
        bool | None,
        Option("--stills/--sequence", help="Whether a folder's pictures are unrelated or frames."),
    ] = None,
    frames: Annotated[int | None, Option(min=1, help="Stop after this many frames.")] = None,
    box_format: Annotated[
        Literal["tectum", "mot", "neovision2"], Option("--format", help="The form of -o.")
    ] = "tectum",
    save_chips: Annotated[
        Path | None, Option(metavar="DIR", help="Save a small picture of each object.")
    ] = None,
    chip_classes: Annotated[str, Option(metavar="A,B,...", help="Save only these classes.")] = "",
    chip_score: Annotated[float, Option(help="Save only objects with this score or more.")] = 0.0,
    on: Annotated[Literal["cpu", "rtl", "board"], Option(help="What runs the network.")] = "cpu",
    link: Annotated[str | None, Option(metavar="URL", help="How to reach the board.")] = None,
    board: Annotated[str, Option(help="Whose accelerator rtl or board means.")] = DEFAULT_BOARD,
    as_json: JsonFlag = False,
) -> None:
    """Find and classify the objects in a video."""
    from tectum.video.frames import open_frames
    from tectum.video.run import run as run_model
    from tectum.video.saver import ChipSelection
    from tectum.video.settings import Viewing

    if not save_chips and (chip_classes or chip_score):
        raise TectumError("--chip-classes and --chip-score choose what --save-chips DIR saves.")
    if link and on != "board":
        raise TectumError("--link says how to reach a board. Add --on board.")
    refuse_same_name(output, video)
    for written in (output, video):
        refuse_overwrite(written, model_path, source)
    model = _load(model_path, threshold)
    if budget:
        model = replace(model, settings=replace(model.settings, budget=budget, still_budget=budget))
    viewing, opened = Viewing(camera, features, _names(pathways)), open_frames(source)
    with _back_end(model, on, link, board) as forward:
        result = run_model(
            model,
            opened,
            output,
            viewing=viewing,
            forward=forward,
            stills=stills,
            limit=frames,
            video=video,
            chips=ChipSelection(save_chips, _names(chip_classes), chip_score)
            if save_chips
            else None,
            box_format=box_format,
        )
    show(result, as_json)


@app.command()
def score(
    truth: Annotated[Path, Argument(help="The true boxes.")],
    boxes: Annotated[Path, Argument(help="The boxes that were found.")],
    iou: Iou = 0.2,
    plot: Plot = None,
    as_json: JsonFlag = False,
) -> None:
    """Score found boxes against true ones."""
    from tectum.video import scoring

    trials = [scoring.read_trial(truth, boxes)]
    figures = scoring.score(trials, iou)
    if plot:
        from tectum.video.curves import plot_curves

        plot_curves(trials, iou, plot)
    show(figures, as_json)


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


def _load(path: Path, threshold: float | None) -> "VideoModel":
    from tectum.video.model import VideoModel

    model = VideoModel.load(path)
    if threshold is None:
        return model
    return replace(model, settings=replace(model.settings, threshold=threshold))


@contextmanager
def _back_end(
    model: "VideoModel", on: str, link: str | None, board: str
) -> Iterator["Forward | None"]:
    if on == "cpu":
        yield None
        return
    from tectum_sim.device import open_driver

    with open_driver(model.to_file(), on=on, link=link, board=board) as driver:
        yield lambda chips: model.network.scores(driver.classify(chips))


@contextmanager
def _video_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise TectumError(
            f"This command needs {error.name}. Install Tectum with its extra: tectum[video]."
        ) from error
