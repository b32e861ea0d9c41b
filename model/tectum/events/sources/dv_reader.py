"""A program that copies an iniVation camera or a DV stream to a pipe: `dv_reader.py FD WHAT...`.

It is a process of its own, because dv-processing holds Python's lock for as long as a host does
not answer, and drops a stream's packets unseen once 1,000 of them wait.

It writes a line of JSON, with the sensor's size or an error, and then 16-byte records. It ends
when the camera drops or its standard input closes.
"""

import json
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from datetime import timedelta
from typing import Any, BinaryIO

_OPENING_S = 10
_POLL_S = 0.0005
# A camera gathers its events for so long, where it would otherwise for 10 ms.
_PACKET = timedelta(milliseconds=1)
_MOST_PACKETS = 256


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
    while camera.isRunning():
        pipe.flush()
        packets = list[Any]()
        while len(packets) < _MOST_PACKETS and (packet := camera.getNextEventBatch()) is not None:
            packets.append(packet)
        # The library's events are laid out as Tectum's are.
        pipe.writelines(packet.numpy().view("V16").tobytes() for packet in packets if len(packet))
        if select.select([sys.stdin], [], [], 0 if packets else _POLL_S)[0]:
            return


if __name__ == "__main__":
    with suppress(BrokenPipeError), os.fdopen(int(sys.argv[1]), "wb", 1 << 20) as output:
        _copy(output, *sys.argv[2:])
