"""A whole UDP or serial system, simulated pin by pin behind a loopback socket or a terminal.

The firmware reaches it by `url`, exactly as it would reach a board.
"""

import os
import select
import socket
import threading
import tty
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Self

import numpy as np
from numba import njit

from tectum_sim.links.ethernet import BOARD, GAP_BYTES, HOST, on_wire, udp_packet, unwrap
from tectum_sim.simulators.batch import BatchModel, tick

_IDLE_CYCLES = 1024

# What becomes of a frame on its way: a fault gives none, several, or a damaged one.
Fault = Callable[[bytes], Iterable[bytes]]


def _intact(frame: bytes) -> list[bytes]:
    return [frame]


@njit(cache=True, nogil=True)
def _play(
    ports: np.ndarray, inputs: np.ndarray, levels: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    seen = np.empty((len(levels), len(outputs)), np.uint8)
    for clock in range(len(levels)):
        for pin in range(len(inputs)):
            ports[inputs[pin]] = levels[clock, pin]
        tick(ports)
        for pin in range(len(outputs)):
            seen[clock, pin] = ports[outputs[pin]]
    return seen


class SimulatedBoard(ABC):
    """Runs in a thread of its own while it is used as a context manager."""

    url: str

    def __init__(self, model: BatchModel, inputs: list[str], outputs: list[str]) -> None:
        self.model = model
        self.to_board: Fault = _intact
        self.to_host: Fault = _intact
        self._inputs, self._outputs = (np.array(model.indices(*pins)) for pins in (inputs, outputs))
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        if "aer_req_n" in model.index:
            model["aer_req_n"] = 1

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self.close()

    def _serve(self) -> None:
        while not self._stopping.is_set():
            self.play(self.next_levels())

    def play(self, levels: np.ndarray) -> None:
        self._deliver(_play(self.model.ports, self._inputs, levels, self._outputs))

    @abstractmethod
    def next_levels(self) -> np.ndarray:
        """The input pins' next clocks."""

    @abstractmethod
    def _deliver(self, levels: np.ndarray) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


class UdpBoard(SimulatedBoard):
    """Wraps each datagram in the headers that a network would give it, and back."""

    def __init__(self, model: BatchModel) -> None:
        super().__init__(model, ["gmii_rx_data", "gmii_rx_dv"], ["gmii_tx_data", "gmii_tx_en"])
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.address = self._socket.getsockname()
        self.url = "udp://{}:{}".format(*self.address)
        self._unfinished = np.empty((0, 2), np.uint8)

    def next_levels(self) -> np.ndarray:
        if not select.select([self._socket], [], [], 0)[0]:
            return np.zeros((_IDLE_CYCLES, 2), np.uint8)
        datagram, (_, port) = self._socket.recvfrom(1 << 16)
        host, gap = HOST._replace(port=port), np.zeros((GAP_BYTES, 2), np.uint8)
        levels = [gap[:0]]
        for payload in self.to_board(datagram):
            packet = np.frombuffer(on_wire(udp_packet(host, BOARD, payload)), np.uint8)
            levels += [np.column_stack([packet, np.ones_like(packet)]), gap]
        return np.concatenate(levels)

    def _deliver(self, levels: np.ndarray) -> None:
        levels = np.concatenate([self._unfinished, levels])
        edges = np.flatnonzero(np.diff(levels[:, 1], prepend=0))
        self._unfinished = levels[edges[-1] if len(edges) % 2 else len(levels) :]
        for start, end in zip(edges[::2], edges[1::2], strict=False):
            payload, port = unwrap(levels[start:end, 0].tobytes())
            for datagram in self.to_host(payload):
                self._socket.sendto(datagram, ("127.0.0.1", port))

    def close(self) -> None:
        self._socket.close()


class SerialBoard(SimulatedBoard):
    """A pseudo-terminal stands for the USB adapter. Faults act on runs of bytes."""

    def __init__(self, model: BatchModel, clocks_per_bit: int) -> None:
        super().__init__(model, ["rx"], ["tx"])
        self._clocks_per_bit = clocks_per_bit
        self._terminal, self._device = os.openpty()
        tty.setraw(self._device)
        # A terminal ignores its speed, but the driver's patience follows it.
        self.url = f"serial://{os.ttyname(self._device)}?baud=38400"
        self._unfinished = np.empty(0, np.uint8)

    def next_levels(self) -> np.ndarray:
        has_bytes = select.select([self._terminal], [], [], 0)[0]
        sent = b"".join(self.to_board(os.read(self._terminal, 256))) if has_bytes else b""
        if not sent:
            return np.ones((_IDLE_CYCLES, 1), np.uint8)
        bits = np.unpackbits(np.frombuffer(sent, np.uint8)[:, None], axis=1, bitorder="little")
        framed = np.pad(bits, ((0, 0), (1, 1)), constant_values=(0, 1))
        return framed.repeat(self._clocks_per_bit).reshape(-1, 1)

    def _deliver(self, levels: np.ndarray) -> None:
        line, bit = np.concatenate([self._unfinished, levels[:, 0]]), self._clocks_per_bit
        samples, starts, free = bit // 2 + bit * np.arange(1, 10), [], 0
        self._unfinished = line[:0]
        for start in np.flatnonzero(np.diff(line, prepend=1) == -1).tolist():
            if start < free:
                continue
            free = start + samples[-1]
            if free >= len(line):
                self._unfinished = line[start:]
                break
            starts.append(start)
        if starts:
            received = np.packbits(line[np.add.outer(starts, samples[:8])], bitorder="little")
            os.write(self._terminal, b"".join(self.to_host(received.tobytes())))

    def close(self) -> None:
        os.close(self._terminal)
        os.close(self._device)
