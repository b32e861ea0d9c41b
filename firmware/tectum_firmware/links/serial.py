"""Frames on a POSIX serial port, by SLIP (RFC 1055)."""

import fcntl
import os
import select
import termios
import time
import tty

from tectum_firmware.errors import DeviceError, DeviceTimeout

END, _ESCAPE = b"\xc0", b"\xdb"
_ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb\xdc", b"\xdb\xdd"
_LONGEST_FRAME_BYTES = 3000
# USB adapters hold back a short reply for 16 ms.
_ADAPTER_S = 0.1


def slip_encode(frame: bytes) -> bytes:
    """The first END cuts off whatever noise the line has picked up."""
    return END + frame.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(END, _ESCAPED_END) + END


def slip_decode(escaped: bytes) -> bytes:
    return escaped.replace(_ESCAPED_END, END).replace(_ESCAPED_ESCAPE, _ESCAPE)


class SerialWire:
    window_frames = 8

    def __init__(self, device: str, baud: int) -> None:
        self.name = f"serial://{device}"
        self.resend_s = _ADAPTER_S + 2 * _LONGEST_FRAME_BYTES * 10 / max(baud, 1)
        self._received = b""
        if not (speed := getattr(termios, f"B{baud}", 0)):
            raise DeviceError(f"This system has no serial speed of {baud}. Try ?baud=3000000.")
        self._port = -1
        try:
            self._port = os.open(device, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
            fcntl.flock(self._port, fcntl.LOCK_EX | fcntl.LOCK_NB)
            tty.setraw(self._port)
            _, output, control, local, _, _, characters = termios.tcgetattr(self._port)
            control = control & ~(termios.CSTOPB | termios.CRTSCTS) | termios.CLOCAL | termios.CREAD
            settings = [0, output, control, local, speed, speed, characters]
            termios.tcsetattr(self._port, termios.TCSAFLUSH, settings)
        except (OSError, termios.error) as error:
            self.close()
            raise DeviceError(
                f"Cannot open {device} as a serial port: {error.args[-1]}. Check its name, that "
                "you may write to it (the group `dialout`), and that no other program uses it."
            ) from error

    def send(self, *frames: bytes) -> None:
        unsent = b"".join(map(slip_encode, frames))
        while unsent:
            if not select.select([], [self._port], [], 10 * self.resend_s)[1]:
                raise DeviceTimeout(f"{self.name} takes no more bytes. Plug it in again.")
            unsent = unsent[os.write(self._port, unsent) :]

    def receive(self, timeout_s: float) -> bytes | None:
        deadline = time.monotonic() + timeout_s
        while END not in self._received:
            left_s = deadline - time.monotonic()
            if left_s <= 0 or not select.select([self._port], [], [], left_s)[0]:
                return None
            if not (more := os.read(self._port, 1 << 16)):
                raise DeviceError(f"{self.name} is gone. Plug it in again.")
            self._received = (self._received[-_LONGEST_FRAME_BYTES:] + more).lstrip(END)
        frame, _, rest = self._received.partition(END)
        self._received = rest.lstrip(END)
        return slip_decode(frame)

    def close(self) -> None:
        if self._port >= 0:
            os.close(self._port)
        self._port = -1
