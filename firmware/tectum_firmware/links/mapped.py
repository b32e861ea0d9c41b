"""A board whose registers and memory the host reaches as its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tectum_firmware.links.link import Link, Read, Write


class MappedLink(Link):
    """`registers` and `memory` are indexed as arrays of 32-bit words."""

    def __init__(self, registers: Any, memory: np.ndarray, memory_address: int) -> None:
        self._registers, self._memory = registers, memory
        self.memory_address, self.memory_bytes = memory_address, memory.nbytes

    def transact(self, accesses: Sequence[Write | Read]) -> list[np.ndarray]:
        answers = []
        for access in accesses:
            index = access.address // 4
            if isinstance(access, Read) and access.in_memory:
                answers.append(self._read_memory(slice(index, index + access.length)))
            elif isinstance(access, Read):
                words = [self._registers[index] for _ in range(access.length)]
                answers.append(np.array(words, "<u4"))
            elif access.in_memory:
                self._write_memory(slice(index, index + len(access.words)), access.words)
            else:
                self._write_register(index, access.words)
        return answers

    def close(self) -> None:
        """The maps go with the link."""

    def _read_memory(self, words: slice) -> np.ndarray:
        return self._memory[words].copy()

    def _write_memory(self, words: slice, content: np.ndarray) -> None:
        self._memory[words] = content

    def _write_register(self, index: int, words: np.ndarray) -> None:
        for word in words.tolist():
            self._registers[index] = word
