"""Stand-ins for cameras on loopback: dv-processing's own network writer, and a video server."""

import multiprocessing
import socket
import struct
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, Self

import av
import numpy as np

_CODECS: dict[str, tuple[str, str, dict[str, str]]] = {
    "mpegts": ("libx264", "yuv420p", {"tune": "zerolatency", "preset": "ultrafast"}),
    "h264": ("libx264", "yuv420p", {"tune": "zerolatency", "preset": "ultrafast"}),
    "mjpeg": ("mjpeg", "yuvj420p", {"qmax": "4"}),
    "mpjpeg": ("mjpeg", "yuvj420p", {"qmax": "4"}),
}


def wait_until(is_so: Callable[[], object], seconds: float = 120) -> None:
    deadline_s = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"Waited {seconds} s in vain.")
        time.sleep(0.005)


def play(parts: Iterable[Any], period_s: float, send: Callable[[Any], object]) -> list[float]:
    """Send a part each `period_s`, and return when the sending of each began."""
    start_s, sent_s = time.monotonic(), list[float]()
    for number, part in enumerate(parts):
        time.sleep(max(start_s + number * period_s - time.monotonic(), 0))
        sent_s.append(time.monotonic())
        send(part)
    return sent_s


def encoded(images: Iterable[np.ndarray], fps: int, format: str = "mpegts") -> list[bytes]:
    """The bytes that a camera would send after each BGR image."""
    (codec, pixels, options), written, parts = _CODECS[format], bytearray(), list[bytes]()
    sink: Any = SimpleNamespace(write=written.extend)
    with av.open(sink, "w", format, container_options={"flush_packets": "1"}) as file:
        stream: Any = file.add_stream(codec, fps, options)
        for image in images:
            if not parts:
                stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = (
                    *image.shape[:2],
                    pixels,
                )
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            parts.append(bytes(written))
            written.clear()
    return parts


class StreamCamera:
    """Serves bytes at `url`, to one client at a time."""

    def __init__(self) -> None:
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.settimeout(120)
        self.url = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        self._client: socket.socket | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cut()
        self._server.close()

    def connect(self) -> socket.socket:
        if not self._client:
            self._client = self._server.accept()[0]
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._client

    def send(self, data: bytes) -> None:
        self.connect().sendall(data)

    def cut(self, *, abruptly: bool = False) -> None:
        if self._client:
            if abruptly:
                self._client.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )
            self._client.close()
        self._client = None


class DvCamera:
    """Serves `packets` of events at `url`, as DV does. After a `cut`, it is down until `play`.

    The writer has a process of its own, since it can't be closed while it has a client.
    """

    def __init__(self, sensor: tuple[int, int], packets: Iterable[np.ndarray] = ()) -> None:
        import dv_processing as dv

        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url, self._packets = f"dv://127.0.0.1:{self._port}", list[Any]()
        stream = dv.io.Stream.EventStream(0, "events", "loopback", tuple(sensor))
        self._listen = partial(dv.io.NetworkWriter, "127.0.0.1", self._port, stream)
        for events in packets:
            self._packets.append(store := dv.EventStore())
            for row in events.tolist():
                store.push_back(*row)
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cut()

    def play(self, numbers: Sequence[int], period_s: float = 0) -> list[float]:
        """Wait for a client, and `play` it those packets."""
        if not self._process.is_alive():
            self._start()
        self._orders.send((numbers, period_s))
        return self._orders.recv()

    def cut(self) -> None:
        self._process.kill()
        self._process.join()

    def _start(self) -> None:
        forking = multiprocessing.get_context("fork")
        self._orders, theirs = forking.Pipe()
        self._process = forking.Process(target=self._serve, args=[theirs], daemon=True)
        self._process.start()
        theirs.close()
        self._orders.recv()

    def _serve(self, orders: Any) -> None:
        def send(packet: Any) -> None:
            # The writer drops packets, and does not say so, once its own queue is full.
            wait_until(lambda: writer.getQueuedPacketCount() < 256)
            writer.writeEvents(packet)

        writer = self._listen()
        orders.send("listening")
        while True:
            numbers, period_s = orders.recv()
            wait_until(writer.getClientCount)
            orders.send(play((self._packets[at] for at in numbers), period_s, send))
