"""The on-board program: `python3 FOLDER/tectum_firmware.pyz FOLDER [options]`."""

import argparse
import json
import logging
import math
import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain
from typing import Any

import numpy as np

from tectum_firmware import event_input
from tectum_firmware.bundle import Bundle
from tectum_firmware.connect import connect
from tectum_firmware.errors import DeviceError
from tectum_firmware.event_driver import EventDriver
from tectum_firmware.landing_target import PROFILES, Autopilot, LandingTarget
from tectum_firmware.links.url import FORMS
from tectum_firmware.printer import Printer
from tectum_firmware.reports import as_json, sensor_reports, stream_reports
from tectum_firmware.ticks import closed_at_the_end, with_ticks
from tectum_firmware.video.pictures import PIXEL_FORMS
from tectum_firmware.video.program import NEEDS_A_HOST, Source, video_lines

# How long a program that is told to stop waits for the reader of its output.
_PARTING_S = 1.0


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python3 tectum_firmware.pyz",
        description="Load a model into a board, test it, and print each report as a line of JSON.",
    )
    add = parser.add_argument
    add("model", help="a folder that `tectum export` or `tectum build` wrote")
    add("--link", default="zynq://", help=f"{FORMS} (default: zynq://)")
    add("--check", action="store_true", help="stop after the self-test; for either engine")
    add("--events", metavar="FILE", help=".npy, CSV, or - for a pipe (default: the AER pins)")
    add("--binary", action="store_true", help="--events has 16-byte records, not CSV")
    add("--raw-addresses", action="store_true", help="do not turn the AER sensor's rows over")
    add("--frames", default="-", metavar="FILE", help="raw video (default: standard input)")
    add("--size", type=_size, metavar="WxH", help="of the raw video's frames")
    add("--pixels", choices=PIXEL_FORMS, default="yuv420p", help="their form (default: yuv420p)")
    add("--fps", type=float, default=30.0, help="their rate (default: 30)")
    add("--mavlink", metavar="ADDRESS", help="udpout:HOST:PORT, tcp:HOST:PORT or /dev/PORT,BAUD")
    add("--autopilot", choices=PROFILES, default="ardupilot")
    add("--target", default="landing_pad", metavar="CLASS", help="default: landing_pad")
    add("--fov", type=float, metavar="DEGREES", help="the camera's horizontal field of view")
    add(
        "--system-id", type=int, default=1, choices=range(1, 256), metavar="N", help="the vehicle's"
    )
    options = parser.parse_args()
    if options.mavlink and options.fov is None:
        parser.error("--mavlink needs --fov, to turn pixels into angles")
    if not 0 < options.fps < math.inf:
        parser.error("--fps must be above 0")
    return options


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,6})[xX](\d{1,6})", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is no width and height, such as 640x480")
    return int(sides[1]), int(sides[2])


def _reports(
    driver: EventDriver, options: argparse.Namespace, faults: event_input.Faults
) -> Iterator[np.ndarray]:
    if options.events is None:
        return sensor_reports(driver, mirror=not options.raw_addresses)
    batches = event_input.read_events(options.events, binary=options.binary, faults=faults)
    if options.mavlink and not faults.is_live:
        batches = event_input.in_real_time(batches)
    if options.mavlink or faults.is_live:
        batches = event_input.following_the_clock(batches)
    expiry_us = driver.manifest["params"]["expiry_us"]
    batches = with_ticks(batches, expiry_us)
    if "head" in driver.manifest and not driver.manifest["head"]["stride"]:
        batches = closed_at_the_end(batches, expiry_us)
    return stream_reports(driver, batches, is_live=faults.is_live)


def _event_lines(
    driver: EventDriver, batches: Iterator[np.ndarray], autopilot: Any
) -> Iterator[list[str]]:
    for reports in batches:
        if autopilot:
            autopilot.update(reports, time.monotonic(), driver.sensor_t_us)
        yield [as_json(report, driver.manifest["classes"]) for report in reports]


def _fly(batches: Iterator[list[str]]) -> dict[str, int]:
    """Printing is left to a thread, so that a slow reader never holds a message back."""
    printer = Printer(sys.stdout.fileno())
    try:
        with suppress(KeyboardInterrupt):
            for line in chain.from_iterable(batches):
                printer.write(line + "\n")
            printer.finish(None)
    finally:
        printer.finish(_PARTING_S)
    return {"lines_lost": printer.lost}


def _print(batches: Iterator[list[str]]) -> dict[str, int]:
    with suppress(KeyboardInterrupt):
        for lines in filter(None, batches):
            print(*lines, sep="\n", flush=True)
    return {}


def _run(options: argparse.Namespace) -> None:
    bundle = Bundle.read(options.model)
    manifest, is_video = bundle.manifest, bundle.manifest["engine"] == "video"
    if is_video and not options.check:
        if "head" not in manifest:
            raise DeviceError(NEEDS_A_HOST)
        if not options.size:
            raise DeviceError("This model is for video. Give the frames' --size, such as 640x480.")
    with ExitStack() as stack:
        autopilot = None
        if options.mavlink:
            aim = options.target, math.radians(options.fov), options.autopilot, options.system_id
            autopilot = (
                Autopilot(options.mavlink, manifest["classes"], *aim)
                if is_video
                else LandingTarget(options.mavlink, manifest, *aim)
            )
            stack.enter_context(closing(autopilot))
        driver = stack.enter_context(connect(bundle, options.link))
        if options.check:
            print(json.dumps({"self_test": "passed", "clock_hz": round(driver.clock_hz)}))
            return
        counts: dict[str, int] = {}
        if is_video:
            source = Source(options.frames, options.size, options.pixels, options.fps)
            lines = video_lines(driver, source, autopilot, counts)
        else:
            is_live = options.events is None or event_input.is_live(options.events)
            faults = event_input.Faults(is_live)
            lines = _event_lines(driver, _reports(driver, options, faults), autopilot)
        logging.info("Running on %s, which has passed its self-test.", driver.link.name)
        lost = _fly(lines) if autopilot else _print(lines)
        own = counts if is_video else {"bad_rows": faults.count}
        logging.info("%s", json.dumps({**driver.counters(), **own, **lost}))


def main() -> None:
    options = _parse_arguments()
    remarks = Printer(sys.stderr.fileno())
    logging.basicConfig(format="%(message)s", level=logging.INFO, stream=remarks)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # `nohup` has asked for that.
            signal.signal(number, signal.default_int_handler)
    try:
        _run(options)
    except OSError as error:
        logging.error("tectum_firmware: %s", error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        remarks.finish(_PARTING_S)


if __name__ == "__main__":
    main()
