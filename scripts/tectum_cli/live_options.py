"""The options of a live run, which both engines share. They go to `tectum.live.Live`."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from typer import Option

from tectum.live import Live

Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="OUT.csv", help="Write the rows. - prints each as JSON."),
]
Show = Annotated[
    bool, Option("--show", help="Serve the picture and the counters as a page on loopback.")
]
ShowAt = Annotated[
    str | None,
    Option(metavar="[HOST:]PORT", help="Serve that page here. [default: 127.0.0.1, a free port]"),
]
Reopen = Annotated[
    float | None,
    Option(metavar="SECONDS", help="How long to try a camera that dropped. [default: for ever]"),
]
Mavlink = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Send LANDING_TARGET to udpout:HOST:PORT, tcp:HOST:PORT or /dev/PORT,BAUD.",
    ),
]
Target = Annotated[str, Option(metavar="CLASS", help="The class that --mavlink sends.")]
Fov = Annotated[
    float | None, Option(metavar="DEGREES", help="The camera's horizontal field of view.")
]
Autopilot = Annotated[Literal["ardupilot", "px4"], Option(help="Whose angles --mavlink sends.")]
SystemId = Annotated[int, Option(min=1, max=255, help="The vehicle's, for --mavlink.")]


def live_of(show: bool, show_at: str | None, reopen: float | None, *mavlink: Any) -> Live:
    options = Live(show_at or show, *mavlink)
    return options if reopen is None else replace(options, reopen_s=reopen)
