"""A live source, which may stall or fail at any time, as a stream that just ends."""

import queue
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Generic, Self, TypeVar

T = TypeVar("T")
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_POLL_S = 0.05
_END: Any = object()


class LiveSource(Generic[T]):
    """Within `with`, iterates over `items` until they end, they fail, or a signal comes.

    So the caller finishes its outputs in the same way each time, and then looks at `failure`. A
    thread reads the items, because a library that waits for a camera does not return for a signal.
    A second Ctrl-C interrupts as usual.
    """

    def __init__(self, items: Iterable[T]) -> None:
        self._items, self._queue = items, queue.Queue[T](1)
        self._handlers: dict[signal.Signals, Any] = {}
        self.is_stopped = False
        self.failure: Exception | None = None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            # One that is ignored, as under `nohup`, stays so.
            heeded = (number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN)
            self._handlers = {number: signal.signal(number, self._stop) for number in heeded}
        threading.Thread(target=self._read, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.is_stopped = True
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def __iter__(self) -> Iterator[T]:
        while not self.is_stopped:
            with suppress(queue.Empty):
                if (item := self._queue.get(timeout=_POLL_S)) is _END:
                    return
                yield item

    def _stop(self, *_: object) -> None:
        self.is_stopped = True
        signal.signal(signal.SIGINT, self._handlers.get(signal.SIGINT, signal.SIG_IGN))

    def _read(self) -> None:
        try:
            for item in self._items:
                if not self._hand_over(item):
                    return
        except Exception as error:
            self.failure = error
        self._hand_over(_END)

    def _hand_over(self, item: T) -> bool:
        while not self.is_stopped:
            with suppress(queue.Full):
                self._queue.put(item, timeout=_POLL_S)
                return True
        return False
