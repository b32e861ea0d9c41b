"""The options of every command that reads events. They go to `open_recording` as they are."""

from typing import Annotated

import typer

LIVE_SOURCES = "- for a pipe, inivation://[SERIAL], prophesee://[SERIAL] or dv://HOST:PORT."
BinaryOption = Annotated[
    bool, typer.Option("--binary", help="A pipe has 16-byte records, not lines of t_us,x,y,p.")
]
SensorOption = Annotated[
    str | None,
    typer.Option("--sensor", metavar="WxH", help="The sensor's size, for files that don't say."),
]
ColumnsOption = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="ORDER",
        help="The order of a table's columns, such as xytp; _ skips one. [default: txyp]",
    ),
]
TimeUnitOption = Annotated[
    str | None,
    typer.Option(
        "--time-unit",
        metavar="s|ms|us|ns",
        help="The unit of a table's times. [default: us if whole numbers, s if decimals]",
    ),
]
