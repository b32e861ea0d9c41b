"""Output that never makes its writer wait."""

import os
import threading
from collections import deque

_MOST_WAITING = 100_000


class Printer:
    """Writes texts to a file descriptor from a thread of its own, as a `logging` stream does.

    While the reader stalls, texts wait, and at last the oldest make room for more.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._lost = descriptor, 0
        self._waiting: deque[str] = deque()
        self._changed, self._is_closing = threading.Condition(), False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def lost(self) -> int:
        """Those that made room for more, came after the reader had gone, or still wait."""
        return self._lost + len(self._waiting)

    def write(self, text: str) -> None:
        with self._changed:
            if len(self._waiting) == _MOST_WAITING:
                self._waiting.popleft()
                self._lost += 1
            self._waiting.append(text)
            self._changed.notify()

    def finish(self, timeout_s: float | None) -> bool:
        """Give the reader so long to take the rest, and say whether it has."""
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._is_closing)
                if not self._waiting:
                    return
                unsent = self._waiting.popleft().encode(errors="replace")
            try:
                while unsent:
                    unsent = unsent[os.write(self._descriptor, unsent) :]
            except OSError:
                self._lost += 1
