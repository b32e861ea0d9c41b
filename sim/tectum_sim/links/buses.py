"""The far ends of a batch model's AXI buses: a host, a memory and the streams' two ends."""

from typing import NamedTuple

import numpy as np
from numba import njit

from tectum_firmware.errors import DeviceTimeout
from tectum_sim.simulators.batch import CYCLES, BatchModel, tick

_HOST_PINS = "awvalid awready awaddr wvalid wready wdata bvalid arvalid arready araddr rvalid rdata"
_MEMORY_PINS = f"{_HOST_PINS} awlen arlen wlast bready rready rlast rresp bresp"
_AWVALID, _AWREADY, _AWADDR, _WVALID, _WREADY, _WDATA = range(6)
_BVALID, _ARVALID, _ARREADY, _ARADDR, _RVALID, _RDATA = range(6, 12)
_AWLEN, _ARLEN, _WLAST, _BREADY, _RREADY, _RLAST, _RRESP, _BRESP = range(12, 20)
_STREAM_PINS = [f"{end}_axis__t{pin}" for end in "sm" for pin in ("valid", "ready", "data")]

_OPEN_BURSTS = 16
_READS, _WRITES = 0, 1
# A burst's next word, its words left, the clock of its answer, and whether it is illegal.
_WORD, _LEFT, _DUE, _ILLEGAL = range(4)
# How many bursts have been taken, had all their data, and been answered.
_TAKEN, _FILLED, _ANSWERED = range(3)
_SLAVE_ERROR = 2
_REGISTER_PATIENCE_CYCLES = 1000
_QUIET_CYCLES = 128


class _Memory(NamedTuple):
    pins: np.ndarray
    words: np.ndarray
    first_word: int
    latency_cycles: int
    bursts: np.ndarray
    counts: np.ndarray
    dice: (
        np.ndarray
    )  # How many of 256 clocks stall, and the state of the generator that picks them.


class Buses:
    """Drives the register port `host`, and serves the master `master` on every clock.

    The memory moves a beat a clock each way, and answers `latency_cycles` after a read's request or
    a write's last beat. A burst outside it, or one that AXI3 forbids, gets an error.
    """

    def __init__(
        self,
        model: BatchModel,
        host: str,
        master: str | None = None,
        *,
        memory_address: int = 0,
        memory_bytes: int = 0,
        latency_cycles: int = 32,
    ) -> None:
        self.model = model
        self.memory = np.zeros(memory_bytes // 4, "<u4")
        self._host = self._slots([f"{host}__{pin}" for pin in _HOST_PINS.split()])
        self._served = _Memory(
            self._slots([f"{master}__{pin}" for pin in _MEMORY_PINS.split()] if master else []),
            self.memory.view("<u8"),
            memory_address // 8,
            latency_cycles,
            np.zeros((2, _OPEN_BURSTS, 4), np.int64),
            np.zeros((2, 3), np.int64),
            np.zeros(2, np.int64),
        )
        for pin in {f"{host}__{name}" for name in ("bready", "rready", "wlast")} & {*model.index}:
            model[pin] = 1

    def __getitem__(self, index: int) -> int:
        """The register at word `index`."""
        word = _read(self.model.ports, self._served, self._host, 4 * index)
        if word < 0:
            raise DeviceTimeout("The simulated core does not answer a register read.")
        return word

    def __setitem__(self, index: int, words: int | np.ndarray) -> None:
        words = np.array(words, np.uint32, ndmin=1)
        if not _write(self.model.ports, self._served, self._host, 4 * index, words):
            raise DeviceTimeout("The simulated core does not answer a register write.")

    def stall(self, share: float, seed: int) -> None:
        """From now on, the memory and both streams pause on about this share of the clocks."""
        self._served.dice[:] = round(256 * share), seed

    def run(self, cycles: int) -> None:
        _run(self.model.ports, self._served, cycles)

    def stream(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Offer `words` until the streams fall quiet.

        Returns the clocks of those that went in, and the words that came out with their clocks.
        """
        room = len(words) + len(words) // 16 + _QUIET_CYCLES
        clocks_in, clocks_out = np.empty(len(words), np.int64), np.empty(room, np.int64)
        out, pins = np.empty(room, np.uint64), self._slots(_STREAM_PINS)
        sent, got = _stream(
            self.model.ports, self._served, pins, words.copy(), clocks_in, out, clocks_out
        )
        # A view would keep all the room alive, though an expiry may end a call after a few words.
        return clocks_in[:sent].copy(), out[:got].copy(), clocks_out[:got].copy()

    def _slots(self, names: list[str]) -> np.ndarray:
        return np.array(self.model.indices(*names), np.int64)


@njit(inline="always")
def _goes(dice: np.ndarray) -> bool:
    dice[1] = dice[1] * 6364136223846793005 + 1442695040888963407
    return (dice[1] >> 40 & 255) >= dice[0]


@njit(cache=True, nogil=True)
def _run(ports: np.ndarray, memory: _Memory, cycles: int) -> None:
    pins, words, first_word, latency_cycles, bursts, counts, dice = memory
    for _ in range(cycles):
        tick(ports)
        if not len(pins):
            continue
        now = np.int64(ports[CYCLES])
        for side in (_READS, _WRITES):
            valid, length = (_ARVALID, _ARLEN) if side == _READS else (_AWVALID, _AWLEN)
            ready, address = valid + 1, valid + 2
            if ports[pins[valid]] and ports[pins[ready]]:
                place = counts[side, _TAKEN] % _OPEN_BURSTS
                word = np.int64(ports[pins[address]]) // 8 - first_word
                beats = np.int64(ports[pins[length]]) + 1
                is_legal = beats <= 16 and (first_word + word) % 512 + beats <= 512
                bursts[side, place, _WORD], bursts[side, place, _LEFT] = word, beats
                bursts[side, place, _DUE] = now + latency_cycles - 1
                bursts[side, place, _ILLEGAL] = not (is_legal and 0 <= word <= len(words) - beats)
                counts[side, _TAKEN] += 1
            has_room = counts[side, _TAKEN] - counts[side, _ANSWERED] < _OPEN_BURSTS
            ports[pins[ready]] = has_room and _goes(dice)

        place = counts[_READS, _ANSWERED] % _OPEN_BURSTS
        # What has been offered stays until it is taken.
        may_offer = _goes(dice) or (ports[pins[_RVALID]] > 0 and ports[pins[_RREADY]] == 0)
        if ports[pins[_RVALID]] and ports[pins[_RREADY]]:
            bursts[_READS, place, _WORD] += 1
            bursts[_READS, place, _LEFT] -= 1
            counts[_READS, _ANSWERED] += bursts[_READS, place, _LEFT] == 0
            place = counts[_READS, _ANSWERED] % _OPEN_BURSTS
        is_open = counts[_READS, _ANSWERED] < counts[_READS, _TAKEN]
        ports[pins[_RVALID]] = may_offer and is_open and bursts[_READS, place, _DUE] <= now
        ports[pins[_RLAST]] = bursts[_READS, place, _LEFT] == 1
        ports[pins[_RRESP]] = _SLAVE_ERROR * bursts[_READS, place, _ILLEGAL]
        if is_open and not bursts[_READS, place, _ILLEGAL]:
            ports[pins[_RDATA]] = words[bursts[_READS, place, _WORD]]

        if ports[pins[_WVALID]] and ports[pins[_WREADY]]:
            place = counts[_WRITES, _FILLED] % _OPEN_BURSTS
            is_last = bursts[_WRITES, place, _LEFT] == 1
            bursts[_WRITES, place, _ILLEGAL] |= is_last != bool(ports[pins[_WLAST]])
            if not bursts[_WRITES, place, _ILLEGAL]:
                words[bursts[_WRITES, place, _WORD]] = ports[pins[_WDATA]]
            bursts[_WRITES, place, _WORD] += 1
            bursts[_WRITES, place, _LEFT] -= 1
            bursts[_WRITES, place, _DUE] = now + latency_cycles - 1
            counts[_WRITES, _FILLED] += is_last
        ports[pins[_WREADY]] = counts[_WRITES, _FILLED] < counts[_WRITES, _TAKEN] and _goes(dice)
        if ports[pins[_BVALID]] and ports[pins[_BREADY]]:
            counts[_WRITES, _ANSWERED] += 1
        place = counts[_WRITES, _ANSWERED] % _OPEN_BURSTS
        is_open = counts[_WRITES, _ANSWERED] < counts[_WRITES, _FILLED]
        ports[pins[_BVALID]] = is_open and bursts[_WRITES, place, _DUE] <= now
        ports[pins[_BRESP]] = _SLAVE_ERROR * bursts[_WRITES, place, _ILLEGAL]


@njit(cache=True, nogil=True)
def _write(
    ports: np.ndarray, memory: _Memory, pins: np.ndarray, address: int, words: np.ndarray
) -> bool:
    ports[pins[_AWADDR]] = address
    addressed = sent = answered = 0
    for _ in range(_REGISTER_PATIENCE_CYCLES * len(words)):
        ports[pins[_AWVALID]], ports[pins[_WVALID]] = addressed < len(words), sent < len(words)
        ports[pins[_WDATA]] = words[min(sent, len(words) - 1)]
        _run(ports, memory, np.int64(1))
        addressed += bool(ports[pins[_AWVALID]] & ports[pins[_AWREADY]])
        sent += bool(ports[pins[_WVALID]] & ports[pins[_WREADY]])
        answered += bool(ports[pins[_BVALID]])
        if answered == len(words):
            break
    return answered == len(words)


@njit(cache=True, nogil=True)
def _read(ports: np.ndarray, memory: _Memory, pins: np.ndarray, address: int) -> int:
    ports[pins[_ARADDR]], ports[pins[_ARVALID]] = address, 1
    for _ in range(_REGISTER_PATIENCE_CYCLES):
        _run(ports, memory, np.int64(1))
        if ports[pins[_ARREADY]]:
            ports[pins[_ARVALID]] = 0
        if ports[pins[_RVALID]]:
            return int(np.int64(ports[pins[_RDATA]]))
    return -1


@njit(cache=True, nogil=True)
def _stream(
    ports: np.ndarray,
    memory: _Memory,
    pins: np.ndarray,
    words: np.ndarray,
    clocks_in: np.ndarray,
    out: np.ndarray,
    clocks_out: np.ndarray,
) -> tuple[int, int]:
    in_valid, in_ready, in_data, out_valid, out_ready, out_data = pins
    has_memory = len(memory.pins) > 0
    sent = got = quiet = 0
    is_waiting = False
    while quiet < _QUIET_CYCLES and got < len(out):
        is_waiting = sent < len(words) and (is_waiting or _goes(memory.dice))
        ports[in_valid], ports[out_ready] = is_waiting, _goes(memory.dice)
        if sent < len(words):
            ports[in_data] = words[sent]
        if has_memory:
            _run(ports, memory, 1)
        else:
            tick(ports)
        quiet += 1
        if ports[in_valid] and ports[in_ready]:
            clocks_in[sent] = ports[CYCLES]
            sent, quiet, is_waiting = sent + 1, 0, False
        if ports[out_valid] and ports[out_ready]:
            out[got], clocks_out[got] = ports[out_data], ports[CYCLES]
            got, quiet = got + 1, 0
    ports[in_valid] = ports[out_ready] = 0
    return sent, got
