"""The host's side of the two DMA rings that carry the event engine's streams."""

from collections.abc import Iterator

import numpy as np

from tectum_firmware.errors import MEMORY_REFUSED, DeviceError
from tectum_firmware.links.link import Read, Step, Write
from tectum_firmware.registers import Registers

_WORD_BYTES = 8
_MOST_WORDS = 1 << 16
_NO_WORDS = np.empty(0, "<u8")
# The board is told of a long transfer before this share of it has gone. So the engine has taken
# the rest by the time that the host asks how much room there is.
_LAST_SHARE, _LONG_WORDS = 8, 2048
# In this order: once the last result is counted, so is its promise.
_STATUS = (
    *("ring_in_tail", "ring_out_head", "ring_fault", "ring_run"),
    *("results_left_out", "reports_promised"),
)


class Rings:
    """A `WordStream`. The input ring lies at the start of the memory, the output ring after it."""

    _reports_only: bool
    _in_head: int
    _in_tail: int
    _out_head: int
    _out_tail: int
    _left_out: int
    _promised: int

    def __init__(self, registers: Registers, memory_bytes: int) -> None:
        self._registers = registers
        self.size = min(1 << (memory_bytes // (2 * _WORD_BYTES)).bit_length() - 1, _MOST_WORDS)
        self._count_mask = (1 << registers.bits("ring_in_head")) - 1
        self._status = [registers.reading(name) for name in _STATUS]
        # Register writes that go with the next step.
        self._settings: list[Write] = []
        self._forget()

    def _forget(self) -> None:
        self._unsent, self._reports_only = _NO_WORDS, False
        self._settings = []
        self._in_head = self._in_tail = self._out_head = self._out_tail = 0
        self._left_out = self._promised = 0

    def stop(self) -> None:
        self._registers.write(ring_run=0, sensor_run=0, reports_only=0)
        self._registers.wait_for("ring_stopped", "its memory transfers")

    def start(self) -> None:
        self._forget()
        address = self._registers.link.memory_address
        self._registers.write(
            ring_mask=self.size - 1,
            ring_in_base=address,
            ring_out_base=address + self.size * _WORD_BYTES,
            ring_in_head=0,
            ring_out_tail=0,
            ring_run=1,
        )

    def offer(self, words: np.ndarray, reports_only: bool) -> None:
        self._unsent = words
        if reports_only != self._reports_only:
            self._reports_only = reports_only
            self._settings.append(self._registers.writing("reports_only", reports_only))

    def advance(self) -> Step:
        registers, mask = self._registers, self._count_mask
        accesses: list[Write | Read] = [*self._settings]
        room = self.size - (self._in_head - self._in_tail & mask)
        sent, self._unsent = self._unsent[:room], self._unsent[room:]
        last = len(sent) // _LAST_SHARE * (len(sent) > _LONG_WORDS)
        for place, count in self._pieces(self._in_head, len(sent) - last, last):
            accesses.append(Write(place * _WORD_BYTES, sent[:count].view("<u4"), in_memory=True))
            sent, self._in_head = sent[count:], self._in_head + count & mask
            accesses.append(registers.writing("ring_in_head", self._in_head))
        waiting = self._out_head - self._out_tail & mask
        for place, count in self._pieces(self._out_tail, waiting):
            accesses.append(Read((self.size + place) * _WORD_BYTES, 2 * count, in_memory=True))
        answers = registers.link.transact([*accesses, *self._status])
        pieces, status = answers[: -len(_STATUS)], np.concatenate(answers[-len(_STATUS) :])
        self._in_tail, out_head, fault, runs, left_out, promised = status.tolist()
        if fault:
            raise DeviceError(MEMORY_REFUSED)
        if not runs:
            raise DeviceError(f"{registers.link.name} has been reset. Try again.")
        # The words' room is given back only now that they have surely arrived.
        self._out_tail, self._out_head = self._out_head, out_head
        self._settings = [registers.writing("ring_out_tail", self._out_tail)] if waiting else []
        newly = left_out - self._left_out & mask, promised - self._promised & mask
        self._left_out, self._promised = left_out, promised
        moved = bool(accesses) or self._out_head != self._out_tail or any(newly)
        return Step(moved, np.concatenate(pieces).view("<u8") if pieces else _NO_WORDS, *newly)

    def _pieces(self, start: int, *counts: int) -> Iterator[tuple[int, int]]:
        """The place and the length of each part of each count, before and after the ring's end."""
        for count in counts:
            while count:
                length = min(count, self.size - start % self.size)
                yield start % self.size, length
                start, count = start + length, count - length
