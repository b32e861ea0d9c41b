"""The firmware's LANDING_TARGET messages, from the host."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from tectum.errors import TectumError
from tectum.live.options import Live
from tectum_firmware.errors import DeviceError
from tectum_firmware.landing_target import PROFILES, Autopilot

_POLL_S = 0.005


@contextmanager
def sending(live: Live, classes: Sequence[str]) -> Iterator[Autopilot]:
    """An autopilot with a thread that sends, so that the rate does not hang on the model's."""

    def send() -> None:
        while not has_ended.wait(_POLL_S):
            with suppress(OSError):  # A link that is down may come back.
                autopilot.send_if_due(time.monotonic())

    if live.autopilot not in PROFILES:
        raise TectumError(f"There is no autopilot {live.autopilot!r}. Use {' or '.join(PROFILES)}.")
    aim = live.target, math.radians(live.fov or 0), live.autopilot, live.system_id
    try:
        autopilot = Autopilot(live.mavlink or "", classes, *aim)
    except DeviceError as error:
        raise TectumError(str(error)) from error
    has_ended, sender = threading.Event(), threading.Thread(target=send, daemon=True)
    with closing(autopilot):
        sender.start()
        try:
            yield autopilot
        finally:
            has_ended.set()
            sender.join(1)
