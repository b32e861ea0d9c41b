"""A program that copies an iniVation camera or a DV stream to a pipe: `dv_reader.py FD WHAT...`.

It is a process of its own, because dv-processing holds Python's lock for as long as a host does
not answer, and drops a stream's packets unseen once 1,000 of them wait.

It writes a line of JSON, with the sensor's size or an error, and then 16-byte records. A tick
among them holds no time, but a count of events that had no room to wait. It ends when the camera
drops or its standard input closes.
"""

import json
import os
import select
import signal
import socket
import struct
import sys
import threading
from collections import deque
from contextlib import suppress
from datetime import timedelta
from typing import Any, BinaryIO

_OPENING_S = 10
_POLL_S = 0.0005
# A camera gathers its events for so long, where it would otherwise for 10 ms.
_PACKET = timedelta(milliseconds=1)
_MOST_WAITING = 1 << 24  # Events, which take 256 MB.
_TICK = struct.Struct("<q4x B3x")


class _Outbox:
    """Takes packets at once, however slowly the pipe does, so that the library never drops one."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe, self._packets, self._changed = pipe, deque[Any](), threading.Condition()
        self._held = self._lost = 0
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def put(self, packet: Any) -> None:
        with self._changed:
            while self._held > _MOST_WAITING:
                oldest = len(self._packets.popleft())
                self._held, self._lost = self._held - oldest, self._lost + oldest
            self._packets.append(packet)
            self._held += len(packet)
            self._changed.notify()

    def finish(self) -> None:
        self.put(())
        self._writer.join()

    def _write(self) -> None:
        with suppress(BrokenPipeError):
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._packets)
                    packet, lost, self._lost = self._packets.popleft(), self._lost, 0
                    self._held -= len(packet)
                if lost:
                    self._pipe.write(_TICK.pack(lost, 2))
                if not len(packet):
                    return
                # The library's events are laid out as Tectum's are.
                self._pipe.write(packet.numpy().view("V16").tobytes())
                if not self._packets:
                    self._pipe.flush()


def _open(kind: str, name: str, port: str = "") -> Any:
    import dv_processing as dv

    signal.alarm(_OPENING_S)
    if kind == "tcp":
        return dv.io.NetworkReader(socket.gethostbyname(name), int(port))
    if kind == "unix":
        return dv.io.NetworkReader(name)
    if not dv.io.camera.discover():
        raise RuntimeError("no iniVation camera is plugged in")
    camera = dv.io.camera.open(name) if name else dv.io.camera.open()
    camera.setTimeInterval(_PACKET)
    return camera


def _copy(pipe: BinaryIO, *what: str) -> None:
    try:
        camera = _open(*what)
        signal.alarm(0)
        if not camera.isEventStreamAvailable():
            raise RuntimeError("it has no events")
    except Exception as error:
        # Boost adds the place in its own source.
        pipe.write(json.dumps({"error": str(error).partition(" [")[0]}).encode() + b"\n")
        return
    pipe.write(json.dumps({"sensor": tuple(camera.getEventResolution())}).encode() + b"\n")
    pipe.flush()
    outbox = _Outbox(pipe)
    while camera.isRunning() and not select.select([sys.stdin], [], [], _POLL_S)[0]:
        while (packet := camera.getNextEventBatch()) is not None:
            if len(packet):
                outbox.put(packet)
    del camera  # It is closed now, whatever becomes of the rest.
    outbox.finish()


if __name__ == "__main__":
    with suppress(BrokenPipeError), os.fdopen(int(sys.argv[1]), "wb", 1 << 16) as output:
        _copy(output, *sys.argv[2:])
