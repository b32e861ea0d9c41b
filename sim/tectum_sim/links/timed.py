"""The UDP system, a network and the host on one clock, to tell what they sustain together."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tectum_firmware.links.framed import FramedLink
from tectum_firmware.links.udp import UdpWire
from tectum_sim.links.boards import UdpBoard
from tectum_sim.links.simulated import CLOCK_HZ, cached_model

_STEP_CYCLES = 512


class TimedWire(UdpWire):
    """A frame takes `delay_s` each way, and its time on the gigabit wire.

    The host's time passes as `host_clock` does, system calls included, and stands still while the
    RTL is simulated. That happens when the host asks for a reply that is not yet known.
    """

    # Nothing is lost, however long the simulator takes.
    resend_s = 600.0

    def __init__(self, board: UdpBoard, delay_s: float, host_clock: Callable[[], float]) -> None:
        super().__init__(*board.address)
        self._board, self._delay_s, self._host_clock = board, delay_s, host_clock
        # What the board's pins will see, when the frames after those left, and when replies arrive.
        self._levels = np.empty((0, 2), np.uint8)
        self._sent_s: deque[float] = deque()
        self._arrivals_s: deque[float] = deque()
        self._offset_s = -host_clock()
        self.waited_s = 0.0
        board.to_host = self._note_arrival

    def now(self) -> float:
        return self._host_clock() + self._offset_s

    def sleep(self, seconds: float) -> None:
        self._offset_s += seconds
        self.waited_s += seconds

    def send(self, *frames: bytes) -> None:
        super().send(*frames)
        self._sent_s += [self.now()] * len(frames)

    def receive(self, timeout_s: float) -> bytes | None:
        now_s = self.now()
        if not self._arrivals_s:
            self._simulate(now_s)
            self._offset_s = now_s - self._host_clock()
        self.sleep(max(self._arrivals_s.popleft() - now_s, 0))
        return super().receive(timeout_s)

    def close(self) -> None:
        super().close()
        self._board.close()

    def _simulate(self, now_s: float) -> None:
        """Until there is a reply, and as far as nothing that the host may yet send can matter."""
        model = self._board.model
        while self._sent_s:
            due = round((self._sent_s.popleft() + self._delay_s) * CLOCK_HZ) - model.cycles
            self._levels = np.concatenate([self._padded(due), self._board.next_levels()])
        # Later frames queue behind these. Each turn here empties the host's caches, so take few.
        ahead = max(now_s * CLOCK_HZ, model.cycles + len(self._levels) - _STEP_CYCLES)
        while not self._arrivals_s or model.cycles < ahead:
            step, self._levels = np.split(self._padded(_STEP_CYCLES), [_STEP_CYCLES])
            self._board.play(step)

    def _padded(self, cycles: int) -> np.ndarray:
        idle = np.zeros((max(cycles - len(self._levels), 0), 2), np.uint8)
        return np.concatenate([self._levels, idle]) if len(idle) else self._levels

    def _note_arrival(self, frame: bytes) -> list[bytes]:
        self._arrivals_s.append(self._board.model.cycles / CLOCK_HZ + self._delay_s)
        return [frame]


class TimedUdpLink(FramedLink):
    """`now` tells the time that a real board would have taken, with this host."""

    wire: TimedWire
    clock_watch_s = 1e-4

    def __init__(
        self,
        manifest: Mapping[str, Any],
        round_trip_s: float,
        host_clock: Callable[[], float] = time.thread_time,
    ) -> None:
        board = UdpBoard(cached_model(manifest, "UdpSystem"))
        super().__init__(TimedWire(board, round_trip_s / 2, host_clock), manifest["protocol"])

    def now(self) -> float:
        return self.wire.now()

    def sleep(self, seconds: float) -> None:
        self.wire.sleep(seconds)
