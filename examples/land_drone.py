"""The closed loop: a simulated drone lands on a pad that the RTL finds in its camera's events.

    simulated camera -> driver -> RTL -> LANDING_TARGET over UDP on loopback -> autopilot -> drone

The autopilot is a few lines here, not ArduPilot. It knows its height and, with drift, its own
movement. All that it knows of the pad is the latest MAVLink message, all the way down.
"""

import argparse
import json
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pymavlink.dialects.v20 import common

from tectum.events.simulator import FOV_RAD, Camera, Pose, Scene
from tectum_firmware.event_driver import EventDriver
from tectum_firmware.landing_target import LandingTarget
from tectum_sim.device import open_driver

STEP_S = 0.02
LONGEST_FLIGHT_S = 20
PAD_RADIUS_M = 0.5
# The camera's height when the legs touch, and from which there is no going back.
TOUCHDOWN_M, FINAL_M = 0.4, 1.8
DESCENT_M_PER_S = 0.9
# Speed asked for each metre of error. A report may be 0.4 m off, so it must not be chased hard.
PULL_PER_S = 1.0
RESPONSE_S = 0.3
GUST_M_PER_S, DRIFT_M_PER_S = 0.2, 0.05
# A still event camera sees nothing, so the drone circles a little until the final descent.
SWAY_M_PER_S, SWAY_PERIOD_S = 0.7, 1.0


class Autopilot:
    """Listens on loopback. Its frame has x to the right of the image and y down it."""

    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self.address = "udpout:{}:{}".format(*self._socket.getsockname())
        self._parser = common.MAVLink(None)
        self._pad_m: np.ndarray | None = None
        self._last_place_m: np.ndarray | None = None
        self.heard_s: list[float] = []

    def listen(self, now_s: float, place_m: np.ndarray, height_m: float) -> None:
        while True:
            try:
                datagram = self._socket.recv(512)
            except BlockingIOError:
                return
            for message in self._parser.parse_buffer(datagram):
                self.heard_s.append(now_s)
                self._pad_m = place_m + height_m * np.tan([message.angle_x, message.angle_y])

    def steer(self, now_s: float, place_m: np.ndarray, height_m: float) -> np.ndarray:
        """The velocity to fly: towards the pad, and down while the pad is seen below."""
        moved_m = 0 if self._last_place_m is None else place_m - self._last_place_m
        self._last_place_m = place_m
        turn = 2 * np.pi * now_s / SWAY_PERIOD_S
        sway = SWAY_M_PER_S * np.array([np.cos(turn), np.sin(turn)]) * (height_m > FINAL_M)
        if self._pad_m is None:
            return np.append(sway, 0)
        error_m = self._pad_m - place_m
        is_below = now_s - self.heard_s[-1] < 0.5 and np.hypot(*error_m) < 0.2 * height_m
        sinks = is_below or height_m <= FINAL_M
        wanted = np.clip(PULL_PER_S * error_m, -1.5, 1.5) + sway
        # Asking for more than is wanted, by what is still missing, works against the gusts.
        return np.append(wanted + 2 * (wanted - moved_m / STEP_S), -DESCENT_M_PER_S * sinks)

    def close(self) -> None:
        self._socket.close()


class Drone:
    """Starts 3.5 to 5 m up, with the pad in view but 0.8 to 1.2 m to one side."""

    def __init__(self, driver: EventDriver, sender: LandingTarget, seed: int) -> None:
        self._driver, self._sender = driver, sender
        self._random = random = np.random.default_rng(seed)
        bearing, distance_m = random.uniform(0, 2 * np.pi), random.uniform(0.8, 1.2)
        start_m = distance_m * np.cos(bearing), distance_m * np.sin(bearing), random.uniform(3.5, 5)
        self.position_m, self._velocity = np.array(start_m), np.zeros(3)
        self._drift, self._gust = random.normal(0, DRIFT_M_PER_S, 2), np.zeros(3)
        # Training flies over the scenes of low seeds.
        self.camera = Camera(Scene("landing_pad", 10_000 + seed), Pose(*start_m), seed)
        self.now_s = 0.0
        driver.reset()

    def sensed(self) -> tuple[float, np.ndarray, float]:
        return self.now_s, self.position_m[:2] + self._drift * self.now_s, self.position_m[2]

    def step(self, wanted_velocity: np.ndarray) -> None:
        shove = self._random.normal(0, GUST_M_PER_S * np.sqrt(2 * STEP_S), 2)
        self._gust[:2] += shove - self._gust[:2] * STEP_S
        self._velocity += (wanted_velocity + self._gust - self._velocity) * STEP_S / RESPONSE_S
        self.position_m += self._velocity * STEP_S
        self.now_s += STEP_S
        events = self.camera.move_to(Pose(*self.position_m), round(STEP_S * 1e6))
        self._sender.update(self._driver.process(events).reports, self.now_s)


@contextmanager
def _take_off(driver: EventDriver, seed: int) -> Iterator[tuple[Drone, Autopilot]]:
    with closing(Autopilot()) as autopilot:
        sender = LandingTarget(autopilot.address, driver.manifest, "landing_pad", FOV_RAD)
        with closing(sender):
            yield Drone(driver, sender, seed), autopilot


class Landing(NamedTuple):
    seed: int
    on_pad: bool
    miss_m: float
    seconds: float
    messages: int


def land(driver: EventDriver, seed: int) -> Landing:
    with _take_off(driver, seed) as (drone, autopilot):
        while drone.position_m[2] > TOUCHDOWN_M and drone.now_s < LONGEST_FLIGHT_S:
            drone.step(autopilot.steer(*drone.sensed()))
            autopilot.listen(*drone.sensed())
    miss_m = float(np.hypot(*drone.position_m[:2]))
    on_pad = bool(drone.position_m[2] <= TOUCHDOWN_M and miss_m <= PAD_RADIUS_M)
    return Landing(seed, on_pad, round(miss_m, 3), round(drone.now_s, 2), len(autopilot.heard_s))


class Departure(NamedTuple):
    seed: int
    messages: int
    last_message_after_loss_s: float


def fly_away(driver: EventDriver, seed: int, beyond_s: float = 2.0) -> Departure:
    """Cross the pad, and fly on for `beyond_s` after the last of it has left the view."""
    with _take_off(driver, seed) as (drone, autopilot):
        velocity = np.append(-2 * drone.position_m[:2] / np.hypot(*drone.position_m[:2]), 0)
        in_view_s = 0.0
        while drone.now_s < in_view_s + beyond_s:
            drone.step(velocity)
            autopilot.listen(*drone.sensed())
            in_view_s = drone.now_s if drone.camera.box() else in_view_s
    late_s = max(autopilot.heard_s, default=0) - in_view_s
    return Departure(seed, len(autopilot.heard_s), round(late_s, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description="Land a simulated drone, steered by the RTL.")
    parser.add_argument("--model", type=Path, help="default: the demo model")
    parser.add_argument("--starts", type=int, default=1, help="how many seeded flights")
    parser.add_argument("--fly-away", action="store_true", help="show that the link falls silent")
    options = parser.parse_args()
    if options.model is None:
        from tectum_cli.demo import demo_model

        options.model = demo_model()
    with open_driver(options.model) as driver:
        for seed in range(options.starts):
            flight = fly_away(driver, seed) if options.fly_away else land(driver, seed)
            print(json.dumps(flight._asdict()), flush=True)


if __name__ == "__main__":
    main()
