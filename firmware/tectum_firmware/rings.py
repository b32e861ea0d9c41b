"""The host's side of the two DMA rings that carry the event engine's streams."""

import numpy as np

from tectum_firmware.errors import DeviceError
from tectum_firmware.links.link import Read, Write
from tectum_firmware.registers import Registers

_WORD_BYTES = 8
_MOST_WORDS = 1 << 16
_NO_WORDS = np.empty(0, "<u8")


class Rings:
    """A `WordStream`. The input ring lies at the start of the memory, the output ring after it."""

    def __init__(self, registers: Registers, memory_bytes: int) -> None:
        self._registers = registers
        self.size = min(1 << (memory_bytes // (2 * _WORD_BYTES)).bit_length() - 1, _MOST_WORDS)
        self._count_mask = (1 << registers.bits("ring_in_head")) - 1
        self._unsent = _NO_WORDS
        self._in_head = self._in_tail = self._out_head = self._out_tail = 0

    def stop(self) -> None:
        self._registers.write(ring_run=0, sensor_run=0, reports_only=0)
        self._registers.wait_for("ring_stopped", "its memory transfers")

    def start(self) -> None:
        self._unsent = _NO_WORDS
        self._in_head = self._in_tail = self._out_head = self._out_tail = 0
        address = self._registers.link.memory_address
        self._registers.write(
            ring_mask=self.size - 1,
            ring_in_base=address,
            ring_out_base=address + self.size * _WORD_BYTES,
            ring_in_head=0,
            ring_out_tail=0,
            ring_run=1,
        )

    def offer(self, words: np.ndarray) -> None:
        self._unsent = words

    def advance(self) -> tuple[bool, np.ndarray]:
        registers, mask = self._registers, self._count_mask
        accesses: list[Write | Read] = []
        room = self.size - (self._in_head - self._in_tail & mask)
        for place, count in self._pieces(self._in_head, min(room, len(self._unsent))):
            piece, self._unsent = self._unsent[:count], self._unsent[count:]
            accesses.append(Write(place * _WORD_BYTES, piece.view("<u4"), in_memory=True))
            self._in_head = self._in_head + count & mask
            accesses.append(registers.writing("ring_in_head", self._in_head))
        for place, count in self._pieces(self._out_tail, self._out_head - self._out_tail & mask):
            accesses.append(Read((self.size + place) * _WORD_BYTES, 2 * count, in_memory=True))
            self._out_tail = self._out_tail + count & mask
            accesses.append(registers.writing("ring_out_tail", self._out_tail))
        status = map(registers.reading, ("ring_in_tail", "ring_out_head", "ring_fault", "ring_run"))
        *pieces, in_tail, out_head, fault, runs = registers.link.transact([*accesses, *status])
        if fault[0]:
            raise DeviceError("The memory refused the FPGA's access. Check the device tree.")
        if not runs[0]:
            raise DeviceError(f"{registers.link.name} has been reset. Try again.")
        self._in_tail, self._out_head = int(in_tail[0]), int(out_head[0])
        moved = bool(accesses) or self._out_head != self._out_tail
        return moved, np.concatenate(pieces).view("<u8") if pieces else _NO_WORDS

    def _pieces(self, start: int, count: int) -> list[tuple[int, int]]:
        """The place and the length of the parts before and after the ring's end."""
        place = start % self.size
        first = min(count, self.size - place)
        return [piece for piece in ((place, first), (0, count - first)) if piece[1]]
