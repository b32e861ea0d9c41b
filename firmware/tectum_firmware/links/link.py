"""What every link offers the driver: a board's registers and its memory."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np


class Write(NamedTuple):
    """32-bit words for one register, in turn, or for the memory from byte `address` on."""

    address: int
    words: np.ndarray
    in_memory: bool = False


class Read(NamedTuple):
    address: int
    length: int = 1
    in_memory: bool = False


class Step(NamedTuple):
    """Whether anything moved, the words that came out, and what stands for those left out."""

    moved: bool
    words: np.ndarray
    results_left_out: int = 0
    reports_promised: int = 0


class WordStream(Protocol):
    """The event engine's two streams of 64-bit words."""

    def stop(self) -> None:
        """Drop all words on their way."""

    def start(self) -> None: ...

    def offer(self, words: np.ndarray, reports_only: bool) -> None:
        """Name the words to send next, and say whether their results may be left out."""

    def advance(self) -> Step:
        """Move what can move now."""


class Link(ABC):
    name: str
    # How long a board may make no progress, and how long the driver watches its clock.
    timeout_s = 2.0
    clock_watch_s = 0.1
    poll_s = 0.0002
    # Where the board sees the memory. A size of None is read from a register.
    memory_address = 0
    memory_bytes: int | None = None
    # None if the streams go through rings in the memory.
    stream: WordStream | None = None
    # Whether the board works on while the host writes to the memory.
    overlaps = True
    # Whether the memory goes back to the operating system, so that the board must let go of it.
    borrows_memory = False
    # The clock that the link has set, if it sets one.
    clock_hz: float | None = None

    @abstractmethod
    def transact(self, accesses: Sequence[Write | Read]) -> list[np.ndarray]:
        """Carry out the accesses in order, and return the words of each `Read`.

        Each write is made once. Those after the last read may still be on their way. The reads may
        be made again after all the writes, so none of those may spoil their answers.
        """

    @abstractmethod
    def close(self) -> None: ...

    def now(self) -> float:
        """Seconds, as they pass for the board."""
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
