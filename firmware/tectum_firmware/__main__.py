"""The on-board program: `python -m tectum_firmware MODEL_FOLDER [options]`."""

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
from tectum_firmware.reports import as_json, sensor_reports, stream_reports


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m tectum_firmware",
        description="Load a model into a board, test it, and print each report as a line of JSON.",
    )
    add = parser.add_argument
    add("model", help="a folder that `tectum export` or `tectum build` wrote")
    add("--link", default="zynq://", help=f"{FORMS} (default: zynq://)")
    add("--check", action="store_true", help="stop after the self-test; for either engine")
    add("--events", metavar="FILE", help=".npy, CSV, or - for a pipe (default: the AER pins)")
    add("--binary", action="store_true", help="--events has 16-byte records, not CSV")
    add("--raw-addresses", action="store_true", help="do not mirror the AER sensor's x and y")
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


def _reports(driver: EventDriver, options: argparse.Namespace) -> Iterator[np.ndarray]:
    if options.events is None:
        return sensor_reports(driver, mirror=not options.raw_addresses)
    batches = event_input.read_events(options.events, binary=options.binary)
    if event_input.is_live(options.events):
        return stream_reports(driver, event_input.with_ticks(batches), is_live=True)
    return stream_reports(driver, event_input.in_real_time(batches) if options.mavlink else batches)


def _run(options: argparse.Namespace) -> None:
    bundle = Bundle.read(options.model)
    manifest = bundle.manifest
    if manifest["engine"] != "events" and not options.check:
        raise DeviceError("For a video model, use --check, or `tectum video run --on board`.")
    with ExitStack() as stack:
        if options.mavlink:
            aim = options.target, math.radians(options.fov), options.autopilot, options.system_id
            autopilot = stack.enter_context(closing(LandingTarget(options.mavlink, manifest, *aim)))
        driver = stack.enter_context(connect(bundle, options.link))
        if options.check:
            print(json.dumps({"self_test": "passed", "clock_hz": round(driver.clock_hz)}))
            return
        with suppress(KeyboardInterrupt):
            logging.info("Running on %s, which has passed its self-test.", driver.link.name)
            for reports in _reports(driver, options):
                if options.mavlink:
                    autopilot.update(reports, time.monotonic())
                for report in reports:
                    print(as_json(report, manifest["classes"]), flush=True)
        logging.info("%s", json.dumps(driver.counters()))


def main() -> None:
    options = _parse_arguments()
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(options)
    except OSError as error:
        sys.exit(f"tectum_firmware: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
