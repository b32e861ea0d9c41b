"""Work that releases the GIL, done beside the caller's own, with its results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

# Those that this process may use, which in a container are often fewer than the machine has.
CORES = os.process_cpu_count() or 1
# More would only wait for the thread that feeds them.
THREADS = min(CORES, 4)


class Ahead[T]:
    """Calls `function` on `threads` threads. Few calls wait, so memory does not grow."""

    def __init__(self, function: Callable[[Any], T], threads: int) -> None:
        self._function, self._threads = function, threads
        self._pool = ThreadPoolExecutor(threads)
        self._pending: deque[Future[T]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def push(self, item: Any) -> Iterator[T]:
        """Start on `item`, and give the oldest result if enough others are under way."""
        self._pending.append(self._pool.submit(self._function, item))
        return self.results(leaving=self._threads + 1)

    def results(self, leaving: int = 0) -> Iterator[T]:
        while len(self._pending) > leaving:
            yield self._pending.popleft().result()


def map_ahead[T](function: Callable[[Any], T], items: Iterable[Any], threads: int) -> Iterator[T]:
    with Ahead(function, threads) as ahead:
        for item in items:
            yield from ahead.push(item)
        yield from ahead.results()
