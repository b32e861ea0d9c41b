"""Progress and remarks, on standard error."""

import functools
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

_LOG_EVERY_S = 10


def say(remark: str) -> None:
    with suppress(OSError):  # A terminal that has hung up must not end the work.
        print(remark, file=sys.stderr, flush=True)


def track[T](items: Iterable[T], task: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, with a bar on a terminal and a line now and then in a log."""
    if sys.stderr.isatty():
        from rich import console, markup, progress

        terminal = console.Console(stderr=True)
        yield from progress.track(
            items, markup.escape(task), total, console=terminal, transient=True
        )
        return
    said_at = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - said_at > _LOG_EVERY_S:
            say(f"{task}: {done}" + (f" of {total}" if total else ""))
            said_at = time.monotonic()


# For remarks on files, which training reads several times.
say_once = functools.cache(say)
