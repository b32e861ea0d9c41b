"""Frames as UDP datagrams."""

import select
import socket
import time
from contextlib import suppress

from tectum_firmware.errors import DeviceError

_LARGEST_DATAGRAM = 2048


class UdpWire:
    """The socket is connected, so it takes datagrams from the board alone."""

    resend_s = 0.05
    # 0.8 ms of gigabit Ethernet, and less than a socket's usual buffer.
    window_frames = 64

    def __init__(self, host: str, port: int) -> None:
        self.name = f"udp://{host}:{port}"
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.connect((host, port))
        except OSError as error:
            self.close()
            raise DeviceError(f"Cannot reach {self.name}: {error}. Check the address.") from error
        self._socket.setblocking(False)

    def send(self, frame: bytes) -> None:
        # A pulled cable or a full queue is one more way to lose a frame.
        with suppress(OSError):
            self._socket.send(frame)

    def receive(self, timeout_s: float) -> bytes | None:
        deadline = time.monotonic() + timeout_s
        while True:
            try:
                return self._socket.recv(_LARGEST_DATAGRAM)
            except OSError:
                left_s = max(deadline - time.monotonic(), 0)
                if not select.select([self._socket], [], [], left_s)[0]:
                    return None

    def close(self) -> None:
        self._socket.close()
