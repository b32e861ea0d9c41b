"""The `tectum` command. Its modules import heavy libraries only inside their commands."""

import gc
import os
import signal
import sys
from typing import Annotated

import typer

from tectum.errors import TectumError
from tectum_cli import (
    build,
    event_files,
    event_run,
    event_training,
    export,
    net,
    verify,
    video_run,
    video_scores,
    video_training,
)


def _group(summary: str, *members: typer.Typer) -> typer.Typer:
    group = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for member in members:
        group.add_typer(member)
    return group


app = _group(
    "Turn labelled camera recordings into a verified FPGA object recogniser.",
    export.app,
    verify.app,
    build.app,
)
app.add_typer(
    _group("Event cameras (PCA-RECT).", event_files.app, event_training.app, event_run.app),
    name="events",
)
app.add_typer(
    _group("Frame cameras.", video_training.app, video_run.app, video_scores.app),
    name="video",
)
app.add_typer(_group("Your own network on the ConvNet accelerator.", net.app), name="net")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tectum {version('tectum')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Unwinding removes half-written outputs.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # `nohup` has asked for that.
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    # A file's name need not be text in the terminal's encoding.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Libraries make many lasting objects as they load. Searching those for garbage, over and over
    # and once more at the exit, would slow a short command by a fifth.
    gc.set_threshold(100_000)
    # PyTorch's threads spin while they wait. Beside a busy program that slows training tenfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    try:
        app()
    except (TectumError, OSError) as error:
        sys.exit(f"tectum: {error}")
    finally:
        # PyTorch loads Triton, which would list every frozen object of its own as a leak.
        if "torch" not in sys.modules:
            gc.freeze()
