"""Detections as MAVLink LANDING_TARGET messages."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tectum_firmware.errors import DeviceError

# How each autopilot wants a direction, given its tangent.
PROFILES: dict[str, Callable[[float], float]] = {"ardupilot": math.atan, "px4": float}
SEND_HZ = 25
HOLD_S = 0.4


class Sighting(NamedTuple):
    """An object's middle and size in pixels, in a picture of `width` by `height`."""

    t_us: int
    label: int
    x: float
    y: float
    w: float
    h: float
    width: int
    height: int

    @classmethod
    def of_box(
        cls, t_us: int, label: int, centre: np.ndarray, size: np.ndarray, picture: Sequence[int]
    ) -> "Sighting":
        """A box's edges lie between pixels, and a sighting counts from the first pixel's middle."""
        (x, y), (w, h) = (centre - 0.5).tolist(), size.tolist()
        return cls(t_us, label, x, y, w, h, *picture)

    @classmethod
    def of_latest(cls, reports: np.ndarray, width: int, height: int) -> list["Sighting"]:
        """The objects of the newest answer, the surest first. Its reports share their time."""
        found = reports[(reports["t_us"] == reports["t_us"][-1]) & reports["found"]]
        places = found[["t_us", "label", "x", "y", "box_w", "box_h"]].tolist()
        return [cls(*place, width, height) for place in places]  # type: ignore[call-arg]


class Autopilot:
    """Repeats the latest sighting of one class `SEND_HZ` times a second, and is otherwise silent.

    A sighting ends with the next answer that lacks the target, or after `HOLD_S`. The camera looks
    down, with the top of its image towards the vehicle's nose. `fov_rad` spans the image's width.
    `address` is pymavlink's, such as `udpout:127.0.0.1:14550` or `/dev/ttyPS1,921600`.
    """

    def __init__(
        self,
        address: str,
        classes: Sequence[str],
        target: str,
        fov_rad: float,
        profile: str = "ardupilot",
        system_id: int = 1,
    ) -> None:
        if target not in classes:
            known = ", ".join(classes)
            raise DeviceError(f"The model has no class {target!r}. Choose a target from {known}.")
        if not 0 < fov_rad < math.pi:
            raise DeviceError("The field of view must be between 0 and 180 degrees.")
        self._label, self._angle, self._fov_rad = classes.index(target), PROFILES[profile], fov_rad
        # One value, so that another thread never sends an old sighting as a new one.
        self._latest: tuple[Sighting | None, float] = None, -math.inf
        self._sent_s = -math.inf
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

    def see(self, sightings: Sequence[Sighting], seen_s: float) -> None:
        """Take in all the objects of one answer, the surest first."""
        self._latest = next((each for each in sightings if each.label == self._label), None), seen_s

    def send_if_due(self, now_s: float) -> None:
        """Call it every 20 ms or sooner."""
        sighting, seen_s = self._latest
        if sighting and now_s - seen_s <= HOLD_S and now_s - self._sent_s >= 1 / SEND_HZ:
            self._send(sighting)
            self._sent_s, self.sent = now_s, self.sent + 1

    def close(self) -> None:
        self._connection.close()

    def _send(self, seen: Sighting) -> None:
        focal_px = seen.width / 2 / math.tan(self._fov_rad / 2)
        angle_x = self._angle((seen.x - (seen.width - 1) / 2) / focal_px)
        angle_y = self._angle((seen.y - (seen.height - 1) / 2) / focal_px)
        size_x, size_y = (2 * self._angle(side / 2 / focal_px) for side in (seen.w, seen.h))
        self._mav.landing_target_send(
            time_usec=max(seen.t_us, 0),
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


class LandingTarget(Autopilot):
    """An `Autopilot` that takes the reports of a manifest's event engine. `aim` is its rest."""

    def __init__(self, address: str, manifest: Mapping[str, Any], *aim: Any, **more: Any) -> None:
        super().__init__(address, manifest["classes"], *aim, **more)
        self._size = manifest["shape"]["sensor_width"], manifest["shape"]["sensor_height"]

    def update(self, reports: np.ndarray, now_s: float, now_us: int | None = None) -> None:
        """Take in any new reports, and send if it is time. Call it every 20 ms or sooner.

        `now_us` is the stream's time, if known. A report that has waited then counts as that old.
        """
        if len(reports):
            latest_us = int(reports["t_us"][-1])
            waited_us = 0 if now_us is None else max(now_us - latest_us, 0)
            found = Sighting.of_latest(reports, *self._size)
            self.see(found, now_s - waited_us / 1e6)
        self.send_if_due(now_s)


def _checked(address: str) -> str:
    """pymavlink would take a bare `HOST:PORT` or `udp:` as a port to listen on, and run a file."""
    if not address.startswith(("udpout:", "tcp:", "/dev/")):
        raise ValueError("use udpout:HOST:PORT, tcp:HOST:PORT or /dev/PORT,BAUD.")
    return address
