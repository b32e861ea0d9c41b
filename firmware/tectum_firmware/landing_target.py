"""Detections as MAVLink LANDING_TARGET messages."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tectum_firmware.errors import DeviceError

# How each autopilot wants a direction, given its tangent.
PROFILES: dict[str, Callable[[float], float]] = {"ardupilot": math.atan, "px4": float}
SEND_HZ = 25
HOLD_S = 0.4


class LandingTarget:
    """Repeats the latest sighting of one class `SEND_HZ` times a second, and is otherwise silent.

    A sighting ends with the next report that lacks the target, or after `HOLD_S`. The camera looks
    down, with the top of its image towards the vehicle's nose. `fov_rad` spans the image's width.
    `address` is pymavlink's, such as `udpout:127.0.0.1:14550` or `/dev/ttyPS1,921600`.
    """

    def __init__(
        self,
        address: str,
        manifest: Mapping[str, Any],
        target: str,
        fov_rad: float,
        profile: str = "ardupilot",
        system_id: int = 1,
    ) -> None:
        if target not in manifest["classes"]:
            known = ", ".join(manifest["classes"])
            raise DeviceError(f"The model has no class {target!r}. Choose a target from {known}.")
        if not 0 < fov_rad < math.pi:
            raise DeviceError("The field of view must be between 0 and 180 degrees.")
        self._label, self._angle = manifest["classes"].index(target), PROFILES[profile]
        self._size = manifest["shape"]["sensor_width"], manifest["shape"]["sensor_height"]
        self._focal_px = self._size[0] / 2 / math.tan(fov_rad / 2)
        self._sighting: np.void | None = None
        self._seen_s = self._sent_s = -math.inf
        self.sent = 0
        try:
            from pymavlink import mavutil
            from pymavlink.dialects.v20 import common

            self._connection = mavutil.mavlink_connection(_checked(address))
        except ImportError as error:
            raise DeviceError(
                f"MAVLink needs {error.name}: `pip install pymavlink pyserial`."
            ) from error
        except (OSError, ValueError) as error:
            raise DeviceError(f"Cannot open {address} for MAVLink: {error}") from error
        self._dialect = common
        self._mav = common.MAVLink(self._connection, system_id, common.MAV_COMP_ID_ONBOARD_COMPUTER)

    def update(self, reports: np.ndarray, now_s: float, now_us: int | None = None) -> None:
        """Take in any new reports, and send if it is time. Call it every 20 ms or sooner.

        `now_us` is the stream's time, if known. A report that has waited then counts as that old.
        """
        if len(reports):
            latest = reports[-1]
            self._sighting = latest if latest["found"] and latest["label"] == self._label else None
            waited_us = 0 if now_us is None else max(now_us - int(latest["t_us"]), 0)
            self._seen_s = now_s - waited_us / 1e6
        is_fresh = now_s - self._seen_s <= HOLD_S
        if self._sighting is not None and is_fresh and now_s - self._sent_s >= 1 / SEND_HZ:
            self._send(self._sighting)
            self._sent_s, self.sent = now_s, self.sent + 1

    def close(self) -> None:
        self._connection.close()

    def _send(self, report: np.void) -> None:
        angle_x, angle_y = (
            self._angle((int(report[axis]) - (side - 1) / 2) / self._focal_px)
            for axis, side in zip("xy", self._size, strict=True)
        )
        size_x, size_y = (
            2 * self._angle(int(report[side]) / 2 / self._focal_px) for side in ("box_w", "box_h")
        )
        self._mav.landing_target_send(
            time_usec=max(int(report["t_us"]), 0),
            target_num=0,
            frame=self._dialect.MAV_FRAME_BODY_FRD,
            angle_x=angle_x,
            angle_y=angle_y,
            distance=0,  # unknown
            size_x=size_x,
            size_y=size_y,
            q=(1, 0, 0, 0),
            type=self._dialect.LANDING_TARGET_TYPE_VISION_OTHER,
        )


def _checked(address: str) -> str:
    """pymavlink would take a bare `HOST:PORT` or `udp:` as a port to listen on, and run a file."""
    if not address.startswith(("udpout:", "tcp:", "/dev/")):
        raise ValueError("use udpout:HOST:PORT, tcp:HOST:PORT or /dev/PORT,BAUD.")
    return address
