"""Frames as UDP datagrams."""

import errno
import select
import socket
import time
from contextlib import suppress

from tectum_firmware.errors import DeviceError

_LARGEST_DATAGRAM = 2048
# Linux's UDP_SEGMENT: it cuts what one call sends into datagrams of a size, here a full frame's.
_SEGMENT = socket.IPPROTO_UDP, 103
_FULL_BYTES = 1472
_MOST_SEGMENTS = 32
# From an adapter that makes no checksums, or a path with a small MTU.
_CANNOT_SEGMENT = errno.EIO, errno.EINVAL, errno.EMSGSIZE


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
        self._most_joined = 1
        with suppress(OSError):
            self._socket.setsockopt(*_SEGMENT, _FULL_BYTES)
            self._most_joined = _MOST_SEGMENTS

    def send(self, *frames: bytes) -> None:
        first = 0
        for end, frame in enumerate(frames, 1):
            if len(frame) < _FULL_BYTES or end in (len(frames), first + self._most_joined):
                try:
                    self._socket.send(b"".join(frames[first:end]))
                except OSError as error:
                    # A pulled cable or a full queue is one more way to lose frames.
                    if error.errno in _CANNOT_SEGMENT and self._most_joined > 1:
                        self._socket.setsockopt(*_SEGMENT, 0)
                        self._most_joined = 1
                first = end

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
