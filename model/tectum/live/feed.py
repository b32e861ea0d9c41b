"""A live source, which may stall, burst or drop at any time, as a stream that just ends."""

import math
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from tectum.errors import TectumError
from tectum_firmware.printer import Printer

# A camera has outrun the model when that has fallen so far behind the camera's clock.
MOST_BEHIND_S = 0.5
# How long a run that is told to stop goes on with what has come, or waits for its readers.
PARTING_S = 1.0
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 5.0
# A network stream that sends nothing for so long has dropped.
SILENCE_S = 10
# The lead that the model may build up in a burst, to outlast a hiccup in it.
_MOST_AHEAD_S = 2.0
_OPENING_S = 1.0
_QUIET_S = 0.02
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Piece[T](NamedTuple):
    """A frame, or so many events, that end at `t_s` on the source's own clock."""

    content: T
    size: int
    t_s: float


class _Waiting(NamedTuple):
    piece: Piece[Any]
    number: int
    span_s: float
    came_s: float


class Feed[T]:
    """Reads a source on a thread, since a library that waits for one does not return for a signal.

    Each call of `read` opens the source. It yields pieces, and None to say that it is open but
    quiet. Once `room` events or frames wait, the source is made to wait too.

    Only a camera loses input otherwise, and only when its own clock outruns the model. For that
    the feed sums the model's time for each piece, less the time that the piece spans. When pieces
    arrive plays no part, so a burst of buffered ones is not taken for an overload. A camera that
    drops is opened again for `reopen_s`. The feed ends after `limit` events or frames.
    """

    def __init__(
        self,
        read: Callable[[], Generator[Piece[T] | None]],
        room: int,
        *,
        is_camera: bool = False,
        reopen_s: float = 0,
        limit: int | None = None,
    ) -> None:
        self._read, self._room = read, room
        self.is_camera, self._reopen_s, self._limit = is_camera, reopen_s, limit or math.inf
        self.received = self.lost = self.reopened = 0
        self.failure: Exception | None = None
        self.stopped_s: float | None = None
        # Of the first piece that was last taken: how much came before it, and when it came.
        self.number, self.came_s = 0, time.monotonic()
        self._waiting, self._held = deque[_Waiting](), 0
        self._changed, self._has_ended = threading.Condition(), False
        self._clock_s: float | None = None
        self._behind_s, self._is_outrun, self._has_said_outrun = 0.0, False, False
        self._taken_s: float | None = None  # None while the model waits for input.

    def counters(self) -> dict[str, int]:
        return {"received": self.received, "lost": self.lost, "reopened": self.reopened}

    def remark(self, text: str) -> None:
        """Say something, with no wait for the reader of standard error."""
        self._remarks.write(text + "\n")

    def miss(self, size: int) -> None:
        """Count what a source has had to drop before it could be read."""
        with self._changed:
            self.received, self.lost = self.received + size, self.lost + size

    def write_off(self, size: int, cause: Exception) -> None:
        """Count as lost what the model has taken, and could not answer."""
        with self._changed:
            self.lost += size
        self.remark(f"{cause} Going on without that input.")

    def stop(self) -> None:
        self.stopped_s = self.stopped_s or time.monotonic()

    @property
    def is_overdue(self) -> bool:
        return self.stopped_s is not None and time.monotonic() > self.stopped_s + PARTING_S

    @contextmanager
    def stopped_by_signals(self) -> Iterator[None]:
        """Let Ctrl-C, SIGTERM and SIGHUP end the stream. A second Ctrl-C interrupts as usual."""

        def stop(*_: object) -> None:
            self.stop()
            signal.signal(signal.SIGINT, handlers.get(signal.SIGINT, signal.SIG_IGN))

        is_main = threading.current_thread() is threading.main_thread()
        # One that is ignored, as under `nohup`, stays so.
        heeded = [each for each in _SIGNALS if is_main and signal.getsignal(each) != signal.SIG_IGN]
        handlers = {number: signal.signal(number, stop) for number in heeded}
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def batches(self, most: int = 1) -> Generator[list[T]]:
        """What waits, up to about `most` events or frames. An empty list says that none came.

        It just ends if the source fails, so that outputs are finished. See `failure` then.
        """
        self._remarks = Printer(2)
        reader = threading.Thread(target=self._work, daemon=True)
        reader.start()
        try:
            while not self.is_overdue and (batch := self._take(most)) is not None:
                yield batch
        finally:
            with self._changed:
                self._has_ended = True
                self._lose_all()
                self._changed.notify_all()
            reader.join(0.3)  # Time to close a camera, unless its library is stuck in a read.
            self._remarks.finish(PARTING_S)

    def _take(self, most: int) -> list[T] | None:
        with self._changed:
            self._behind_s, self._taken_s = self._behind_now_s(), None
            has_caught_up = not self._waiting
            if has_caught_up:
                if self._has_ended or self.stopped_s:
                    return None
                self._changed.wait(_QUIET_S)
            taken, held = list[_Waiting](), self._held
            while self._waiting and held - self._held < most:
                taken.append(self._waiting.popleft())
                self._held -= taken[-1].piece.size
            if taken:
                self.number, self.came_s = taken[0].number, taken[0].came_s
                span_s = sum(each.span_s for each in taken)
                self._behind_s = max(self._behind_s - span_s, -_MOST_AHEAD_S)
                self._taken_s = time.monotonic()
                self._changed.notify_all()
            if has_caught_up:
                self._behind_s, self._is_outrun = 0.0, False
            if taken and not self.number:  # The outputs are opened after the first piece.
                self._behind_s = -_OPENING_S
            return [each.piece.content for each in taken]

    def _behind_now_s(self) -> float:
        return self._behind_s + (0 if self._taken_s is None else time.monotonic() - self._taken_s)

    def _lose_all(self) -> None:
        self.lost, self._held = self.lost + self._held, 0
        self._waiting.clear()

    def _put(self, piece: Piece[T]) -> None:
        came_s = time.monotonic()
        # A clock that is reset, or that leaps, spans no time, or little.
        span_s = 0 if self._clock_s is None else min(max(piece.t_s - self._clock_s, 0), 1)
        self._clock_s = piece.t_s
        with self._changed:
            while not self._has_ended:
                self._is_outrun |= self.is_camera and self._behind_now_s() > MOST_BEHIND_S
                if self._is_outrun or self._held < self._room:
                    break
                self._changed.wait(_QUIET_S)
            if self._is_outrun and self._waiting:
                if not self._has_said_outrun:
                    self.remark("The camera outruns the model, so its oldest input is lost.")
                self._has_said_outrun = True
                self._lose_all()  # Until the model has caught up, it gets only the newest piece.
            if not self._has_ended:
                self._waiting.append(_Waiting(piece, self.received, span_s, came_s))
                self._held, self.received = self._held + piece.size, self.received + piece.size
                self._changed.notify_all()

    @property
    def _wants_more(self) -> bool:
        return not (self._has_ended or self.stopped_s or self.received >= self._limit)

    def _work(self) -> None:
        try:
            self._read_and_reopen()
        except Exception as error:
            self.failure = error
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def _read_and_reopen(self) -> None:
        """A source that fails when it is first opened is more likely misnamed than down."""
        was_open, pause_s, dropped_s = False, FIRST_PAUSE_S, None
        while self._wants_more:
            failure = None
            try:
                with closing(self._read()) as pieces:
                    for piece in pieces:
                        if dropped_s is not None:
                            self.reopened += 1
                            self.remark("The camera is back.")
                        was_open, dropped_s = True, None
                        if piece is not None:
                            self._put(piece)
                            pause_s = FIRST_PAUSE_S
                        if not self._wants_more:
                            return
            except TectumError as error:
                failure = error
            dropped_s = dropped_s or time.monotonic()
            if not (self.is_camera and was_open and time.monotonic() < dropped_s + self._reopen_s):
                self.failure = failure
                return
            self.remark(f"{failure or 'The stream has ended.'} Trying again in {pause_s:g} s.")
            until_s, pause_s = time.monotonic() + pause_s, min(2 * pause_s, LONGEST_PAUSE_S)
            while self._wants_more and time.monotonic() < until_s:
                time.sleep(_QUIET_S)
