"""`tectum video label`, `tectum video train` and `tectum video import`."""

import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import tectum
from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError, needing_extra
from tectum.files.output import atomic_file, refuse_overwrite
from tectum_cli.back_end import BoardOption
from tectum_cli.printing import JsonFlag, show
from tectum_cli.renaming import RenameOption, renames
from tectum_cli.video_options import Fps, Stills, names_of, size_of, split_names

app = typer.Typer()

ModelOutput = Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The file to write.")]


@app.command()
def train(
    data: Annotated[list[Path], Argument(help="Folders of labelled clips or stills.")],
    output: ModelOutput,
    preset: Annotated[
        str | None,
        Option(
            help="scene, on whole frames; compact or neovus, on candidates. [default: by the data]"
        ),
    ] = None,
    start_from: Annotated[
        Path | None,
        Option("--from", metavar="MODEL", help="Fine-tune this model. New classes are added."),
    ] = None,
    board: BoardOption = DEFAULT_BOARD,
    like: Annotated[
        Path | None, Option(metavar="PROJECT", help="Fit the board of this built project.")
    ] = None,
    steps: Annotated[
        int | None, Option(help="Batches to train on. [default: by the amount of data]")
    ] = None,
    seed: int = 0,
    rename: RenameOption = None,
    fps: Fps = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a model on boxed clips and stills."""
    start = time.perf_counter()
    from tectum.files.model_file import check_model_output
    from tectum.video.data.dataset import open_clips
    from tectum.video.model import VideoModel

    clips = open_clips(data, "train", renames(rename), fps)
    check_model_output(
        output, start_from, *data, *(file for clip in clips.main for file in clip.files)
    )
    with needing_extra("video"):
        train_model = tectum.video.train
    with atomic_file(output) as temporary:
        model = train_model(clips, preset, steps, seed, start=start_from, board=board, like=like)
        model.save(temporary)
    seconds = time.perf_counter() - start
    macs = VideoModel.load(model).network.macs
    show(
        {"classes": model.classes, "seconds": seconds, "macs": macs}
        | model.parameters.get("notes", {}),
        as_json,
    )


@app.command()
def label(
    source: Annotated[Path, Argument(metavar="VIDEO", help="A video, or a folder of pictures.")],
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The data set to write.")],
    classes: Annotated[str, Option(metavar="A,B,...", help="Which of the teacher's to box.")],
    teacher: Annotated[
        str | None,
        Option(
            metavar="NAME", help="On the model hub, or a folder. [default: facebook/detr-resnet-50]"
        ),
    ] = None,
    rename: RenameOption = None,
    key_frames: Annotated[
        int | None,
        Option(help="The most frames that the teacher sees. [default: 600, less in tiles]"),
    ] = None,
    tiles: Annotated[
        int | None, Option(help="1, 2 or 4 a side. [default: as many as find more objects]")
    ] = None,
    stills: Stills = None,
    fps: Fps = None,
    as_json: JsonFlag = False,
) -> None:
    """Box unlabelled frames with a large detector. The result is model-labelled."""
    options: dict[str, Any] = {
        "key_frames": key_frames,
        "grid": tiles,
        "stills": stills,
        "fps": fps,
    }
    options |= {"rename": renames(rename)} | ({"teacher": teacher} if teacher else {})
    with needing_extra("label"):
        show(tectum.video.label(source, output, split_names(classes), **options), as_json)


@app.command("import")
def import_(
    network: Annotated[
        Path, Argument(metavar="NET.onnx", help="A classifier of chips, or a YOLO.")
    ],
    output: ModelOutput,
    detector_head: Annotated[
        Literal["yolo"] | None,
        Option(help="The network finds objects itself, as YOLOv5 or v8 does."),
    ] = None,
    classes: Annotated[
        str | None,
        Option(metavar="A,B,...|FILE", help="The outputs' names; `background` is no object."),
    ] = None,
    calibrate: Annotated[
        Path | None, Option(metavar="VIDEO", help="A video or data to calibrate the quantiser on.")
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="A YOLO's input, if it is open. [default: 640x640]")
    ] = None,
    detector: Annotated[
        Path | None, Option(metavar="MODEL", help="Take the detector's settings from this model.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a model of your own classifier, or of your own YOLO."""
    from tectum.files.model_file import check_model_output
    from tectum.video.model import AnyVideoModel, VideoModel
    from tectum.video.scene.model import FrameSettings

    with needing_extra("video"):
        from tectum.net.yolo import import_yolo
        from tectum.video.importing import import_network
    check_model_output(output, network, calibrate, detector)
    names = names_of(classes)
    refuse_overwrite(output, classes if classes and "," not in classes else None)
    model: AnyVideoModel
    if detector_head:
        if not calibrate or detector:
            raise TectumError("A YOLO needs --calibrate VIDEO, and takes no --detector.")
        model = import_yolo(network, calibrate, names, size_of(size))
    else:
        settings = VideoModel.load(detector).settings if detector else None
        if isinstance(settings, FrameSettings):
            raise TectumError(f"{detector} sees whole frames. --detector takes a NEOVUS model.")
        model = import_network(network, names, calibrate, settings)
    model.save(output)
    show({"classes": model.classes, "macs": model.network.macs}, as_json)
