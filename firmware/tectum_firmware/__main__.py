"""The on-board program: `python3 FOLDER/tectum_firmware.pyz FOLDER [options]`."""

import argparse
import json
import logging
import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress

import numpy as np

from tectum_firmware import event_input
from tectum_firmware.bundle import Bundle
from tectum_firmware.connect import connect
from tectum_firmware.errors import DeviceError
from tectum_firmware.event_driver import EventDriver
from tectum_firmware.landing_target import PROFILES, LandingTarget
from tectum_firmware.links.url import FORMS
from tectum_firmware.printer import Printer
from tectum_firmware.reports import as_json, sensor_reports, stream_reports
from tectum_firmware.ticks import closed_at_the_end, with_ticks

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
    return options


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


def _fly(
    driver: EventDriver, batches: Iterator[np.ndarray], autopilot: LandingTarget
) -> dict[str, int]:
    """Printing is left to a thread, so that a slow reader never holds a message back."""
    printer = Printer(sys.stdout.fileno())
    try:
        with suppress(KeyboardInterrupt):
            for reports in batches:
                autopilot.update(reports, time.monotonic(), driver.sensor_t_us)
                for report in reports:
                    printer.write(as_json(report, driver.manifest["classes"]) + "\n")
            printer.finish(None)
    finally:
        printer.finish(_PARTING_S)
    return {"lines_lost": printer.lost}


def _print(driver: EventDriver, batches: Iterator[np.ndarray]) -> dict[str, int]:
    with suppress(KeyboardInterrupt):
        for reports in batches:
            for report in reports:
                print(as_json(report, driver.manifest["classes"]), flush=True)
    return {}


def _run(options: argparse.Namespace) -> None:
    bundle = Bundle.read(options.model)
    manifest = bundle.manifest
    if manifest["engine"] == "video" and not options.check:
        raise DeviceError(
            "For this model, use --check, the driver from Python, or `run --on board`."
        )
    with ExitStack() as stack:
        if options.mavlink:
            aim = options.target, math.radians(options.fov), options.autopilot, options.system_id
            autopilot = stack.enter_context(closing(LandingTarget(options.mavlink, manifest, *aim)))
        driver = stack.enter_context(connect(bundle, options.link))
        if options.check:
            print(json.dumps({"self_test": "passed", "clock_hz": round(driver.clock_hz)}))
            return
        faults = event_input.Faults(options.events is None or event_input.is_live(options.events))
        batches = _reports(driver, options, faults)
        logging.info("Running on %s, which has passed its self-test.", driver.link.name)
        lost = _fly(driver, batches, autopilot) if options.mavlink else _print(driver, batches)
        logging.info("%s", json.dumps({**driver.counters(), "bad_rows": faults.count, **lost}))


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
