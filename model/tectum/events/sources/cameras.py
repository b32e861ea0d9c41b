"""Event cameras, by their makers' libraries. Each gives its sensor, and then batches of events."""

import importlib.util
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError, lacks_extra
from tectum.events.stream import EVENT, TICK, Sensor, make_events
from tectum.live.feed import SILENCE_S
from tectum_firmware import event_input

FORMS = "inivation://[SERIAL], prophesee://[SERIAL], dv://HOST:PORT or dv:///SOCKET"
_URL = re.compile(r"([a-z]+)://(.*)", re.IGNORECASE)
_USB_REMEDY = "Check its cable, that no other program has it, and its maker's udev rules."

# An empty batch says that the camera is quiet.
Opened = tuple[Sensor | None, Iterator[np.ndarray]]
Opener = Callable[[], AbstractContextManager[Opened]]
Counted = Callable[[int], None]


def camera_opener(url: str, missed: Counted, overflowed: Counted) -> Opener | None:
    """None if it is no URL. `missed` hears of lost events, and `overflowed` of uncounted gaps."""
    if not (parts := _URL.fullmatch(url)):
        return None
    scheme, rest = parts[1].lower(), parts[2].rstrip("/")
    if scheme == "prophesee":
        _require("neuromorphic_drivers", "prophesee", url)
        return partial(_prophesee, url, rest or None, overflowed)
    if scheme == "inivation":
        what = ["usb", rest]
    elif scheme == "dv" and rest.startswith("/"):
        what = ["unix", rest]
    elif scheme in ("dv", "tcp") and re.fullmatch(r"[^:]+:\d{1,5}", rest):
        what = ["tcp", *rest.split(":")]
    else:
        raise TectumError(f"{url} is no event camera. Name a recording, - for a pipe, {FORMS}.")
    _require("dv_processing", "inivation", url)
    return partial(_inivation, url, what, missed)


def _require(module: str, extra: str, url: str) -> None:
    if not importlib.util.find_spec(module):
        raise lacks_extra(url, module.replace("_", "-"), extra)


@contextmanager
def _inivation(url: str, what: list[str], missed: Counted) -> Iterator[Opened]:
    is_usb = what[0] == "usb"
    ours, theirs = os.pipe()
    command = [sys.executable, "-P", str(Path(__file__).with_name("dv_reader.py")), str(theirs)]
    with os.fdopen(ours, "rb", 0) as pipe:
        with os.fdopen(theirs, "wb"):
            # In a group of its own it misses Ctrl-C, and so closes the camera in good order.
            reader = subprocess.Popen(
                [*command, *what],
                stdin=subprocess.PIPE,
                stdout=2,
                pass_fds=[theirs],
                process_group=0,
            )
        try:
            said = json.loads(pipe.readline() or '{"error": "it does not answer"}')
            if "error" in said:
                remedy = _USB_REMEDY if is_usb else "Check the address, and that DV is serving it."
                raise TectumError(f"{url} can't be opened ({said['error']}). {remedy}")
            with closing(event_input.read_blocks(ours)) as blocks:
                batches = event_input.from_records(blocks, url, event_input.Faults(True))
                yield Sensor(*said["sensor"]), _until_dropped(url, batches, is_usb, missed)
        finally:
            pipe.close()
            with suppress(subprocess.TimeoutExpired):
                reader.communicate(timeout=2)
            reader.kill()
            reader.wait()


def _until_dropped(
    url: str, batches: Iterator[np.ndarray], is_usb: bool, missed: Counted
) -> Iterator[np.ndarray]:
    """TCP does not tell of a pulled cable, so a long silence is taken for one."""
    heard_s = time.monotonic()
    for events in batches:
        if len(events) or is_usb:
            heard_s = time.monotonic()
        elif time.monotonic() > heard_s + SILENCE_S:
            raise TectumError(f"{url} has sent nothing for {SILENCE_S} s. Check the camera.")
        if (is_count := events["p"] == TICK).any():
            missed(int(events["t_us"][is_count].sum()))
            events = events.compress(~is_count)
        yield events
    if is_usb:
        raise TectumError(f"{url} has dropped. {_USB_REMEDY}")


@contextmanager
def _prophesee(url: str, serial: str | None, overflowed: Counted) -> Iterator[Opened]:
    import neuromorphic_drivers

    def batches(device: Any) -> Iterator[np.ndarray]:
        for _, packet in device:
            if packet is not None and packet.polarity_events_overflow_indices is not None:
                overflowed(len(packet.polarity_events_overflow_indices))
            if packet is None or (events := packet.polarity_events) is None:
                yield np.empty(0, EVENT)
            else:
                yield make_events(events["t"], events["x"], events["y"], events["on"])

    try:
        with neuromorphic_drivers.open(serial=serial, iterator_timeout=0.02) as device:
            properties = device.properties()
            yield Sensor(int(properties.width), int(properties.height)), batches(device)
    except RuntimeError as error:  # The library's only kind.
        raise TectumError(f"{url} can't be read ({error}). {_USB_REMEDY}") from error
