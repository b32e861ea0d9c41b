"""`tectum build`."""

from pathlib import Path
from typing import Annotated

import typer

from tectum.boards import DEFAULT_BOARD
from tectum.hardware.protocol import DEFAULT_IP
from tectum_cli.back_end import BoardOption
from tectum_cli.printing import JsonFlag, show

app = typer.Typer()


@app.command()
def build(
    model: Annotated[Path, typer.Argument(help="A model of either engine.")],
    board: BoardOption = DEFAULT_BOARD,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The project's folder.")
    ] = None,
    until: Annotated[
        str, typer.Option(help="Where to stop: estimate, verilog, synth or bitstream.")
    ] = "bitstream",
    core_only: Annotated[
        bool, typer.Option("--core-only", help="Leave out the noise filters and the host link.")
    ] = False,
    toolchain: Annotated[
        str | None, typer.Option(help="For Zynq: vivado or openxc7. Default: whichever is found.")
    ] = None,
    ip: Annotated[str, typer.Option(help="The ML605's address.")] = DEFAULT_IP,
    spare_classes: Annotated[
        int | None,
        typer.Option(help="For PCA-RECT: room for more classes. [default: 3, if they fit]"),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Estimate, synthesise and route a board's whole system, and write its core as Verilog."""
    from tectum_gateware.flows.build import BuildFailed, build

    try:
        report = build(
            model,
            board,
            output,
            until=until,
            core_only=core_only,
            toolchain=toolchain,
            ip=ip,
            spare_classes=spare_classes,
        )
    except BuildFailed as failure:
        show(failure.report, as_json)
        raise
    show(report, as_json)
