"""`tectum net import` and `tectum net run`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import tectum
from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError, needing_extra
from tectum_cli.back_end import BoardOption, Link, On, back_end
from tectum_cli.printing import JsonFlag, show
from tectum_cli.video_options import size_of, split_names

app = typer.Typer()


@app.command("import")
def import_(
    network: Annotated[Path, Argument(metavar="NET.onnx", help="Your network, with one input.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model to write.")],
    calibrate: Annotated[
        Path,
        Option(metavar="X", help="A .npy batch as the network takes it, pictures, or a video."),
    ],
    mean: Annotated[
        str | None, Option(metavar="R,G,B", help="Taken from pictures of 0 to 1.")
    ] = None,
    std: Annotated[
        str | None, Option(metavar="R,G,B", help="What they are then divided by.")
    ] = None,
    bgr: Annotated[bool, Option("--bgr", help="The network takes blue first.")] = False,
    size: Annotated[
        str | None, Option(metavar="WxH", help="For pictures, if the file leaves it open.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Quantise a network for the accelerator, and report its error layer by layer."""
    from tectum.files.model_file import check_model_output
    from tectum.progress import say

    check_model_output(output, network, calibrate)
    scaling = {"mean": _numbers("--mean", mean), "std": _numbers("--std", std), "bgr": bgr}
    with needing_extra("video"):
        model = tectum.net.import_network(network, calibrate, size=size_of(size), **scaling)
    report = tectum.net.describe(model, calibrate)
    model.save(output)
    if report["host_operators"]:
        say(f"The host runs the network's tail in NumPy: {', '.join(report['host_operators'])}.")
    if not as_json:
        _print_layers(report.pop("layers"))
    show(report, as_json)


def _numbers(option: str, text: str | None) -> Any:
    try:
        return [float(each) for each in split_names(text.strip("[]() "))] if text else None
    except ValueError:
        raise TectumError(f"{option} is {text!r}. Write it like 0.5,0.5,0.5.") from None


def _print_layers(layers: list[dict[str, Any]]) -> None:
    print(f"{'signal/error':>12} {'multiply-adds':>14} {'shape':>14}  layer")
    for row in layers:
        ratio = "" if row["snr_db"] is None else f"{row['snr_db']:.0f} dB"
        print(
            f"{ratio:>12} {row['macs']:>14,} {'x'.join(map(str, row['shape'])):>14}  {row['layer']}"
        )


@app.command()
def run(
    model: Annotated[Path, Argument(metavar="MODEL", help="From `net import`.")],
    source: Annotated[
        Path, Argument(metavar="X", help="A .npy batch, or pictures if it was calibrated on some.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT.npz", help="An array for each output.")
    ],
    on: On = "cpu",
    link: Link = None,
    board: BoardOption = DEFAULT_BOARD,
    as_json: JsonFlag = False,
) -> None:
    """Run a network, with floats in and out as its ONNX file has them."""
    from tectum.files.model_file import ModelFile

    ModelFile.of(model, "net")
    with back_end(model, on, link, board) as driver:
        show(tectum.net.write_run(model, source, output, driver), as_json)
