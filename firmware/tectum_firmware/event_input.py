"""Events from a file or a pipe, in batches. An empty batch says that a live pipe is quiet."""

import fcntl
import io
import logging
import os
import select
import stat
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from tectum_firmware.errors import DeviceError
from tectum_firmware.playback import Playback
from tectum_firmware.ticks import EVENT, TICK, make_ticks

STEP_US = 20_000
# Events may be this late in a pipe before a tick says that none came.
_PIPE_DELAY_US = 100_000
_BATCH_EVENTS = 1 << 16
_LONGEST_LINE = 1000
_MOST_NAMED = 10
_HEADER = b"t_us,x,y,p"
_ROW = np.dtype([(name, "i8") for name in ("t_us", "x", "y", "p")])
_REMEDY = "`tectum events convert` writes files that this program reads."
# Linux's F_SETPIPE_SZ. Its usual 64 KB would make a fast writer and its reader take turns.
_SET_PIPE_SIZE = 1031

# Turns whole lines into events. Its ValueError says what a bad line is not.
Parser = Callable[[bytes], np.ndarray]


class Faults:
    """Bad rows. One ends a file's run. A live source goes on without it, and counts it."""

    def __init__(self, is_live: bool, warn: Callable[[str], None] | None = None) -> None:
        self.is_live, self.count = is_live, 0
        self._warn = warn or logging.getLogger(__name__).warning

    def add(self, message: str) -> None:
        if not self.is_live:
            raise DeviceError(f"{message} {_REMEDY}")
        self.count += 1
        if self.count <= _MOST_NAMED:
            self._warn(f"{message} Going on without it.")


def read_events(
    path: str, *, binary: bool = False, faults: Faults | None = None
) -> Iterator[np.ndarray]:
    """`.npy`, lines of `t_us,x,y,p`, or with `binary` bare `EVENT` records. `-` is the pipe."""
    if path.endswith(".npy"):
        return _from_array(path)
    blocks, faults = read_blocks(path), faults or Faults(is_live(path))
    if binary:
        return from_records(blocks, path, faults)
    return from_text(blocks, path, faults, _four_numbers)


def is_live(path: str) -> bool:
    return not stat.S_ISREG(os.stat(0 if path == "-" else path).st_mode)  # noqa: PTH116


def following_the_clock(batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Let stream time follow the clock while the batches are empty, so that answers expire."""
    last_us, last_s = None, 0.0
    for batch in batches:
        if len(batch):
            last_us, last_s = int(batch["t_us"][-1]), time.monotonic()
        quiet_us = int((time.monotonic() - last_s) * 1e6) - _PIPE_DELAY_US
        if last_us is not None and quiet_us > 0 and not len(batch):
            batch = make_ticks([last_us + quiet_us])
        yield batch


def in_real_time(batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Replay a recording no faster than it was made, a step at a time."""
    playback, reached_us, start_s = Playback(), STEP_US, time.monotonic()
    for batch in batches:
        due_us = playback(batch["t_us"])
        while len(batch):
            time.sleep(max(start_s + reached_us / 1e6 - time.monotonic(), 0))
            count = np.searchsorted(due_us, reached_us)
            yield batch[:count]
            batch, due_us = batch[count:], due_us[count:]
            reached_us += STEP_US * bool(len(batch))


def _from_array(path: str) -> Iterator[np.ndarray]:
    try:
        events = np.load(path, mmap_mode="r")
        if events.ndim != 1 or not set(_ROW.fields or ()) <= set(events.dtype.names or ()):
            raise ValueError(f"it lacks the fields {_HEADER.decode()}")
    except (ValueError, EOFError) as error:
        raise DeviceError(f"Cannot read {path}: {error}. {_REMEDY}") from error
    for start in range(0, len(events), _BATCH_EVENTS):
        yield events[start : start + _BATCH_EVENTS][list(_ROW.fields or ())].astype(_ROW)


def from_records(blocks: Iterable[bytes], path: str, faults: Faults) -> Iterator[np.ndarray]:
    rest, seen = b"", 0
    for block in blocks:
        rest += block
        events = np.frombuffer(rest, EVENT, len(rest) // EVENT.itemsize)
        rest = rest[events.nbytes :]
        bad = np.flatnonzero(events["p"] > TICK)
        for row in bad:
            faults.add(f"{path}, record {seen + row + 1}: the polarity is {events['p'][row]}.")
        yield np.delete(events, bad) if len(bad) else events
        seen += len(events)
    if rest:
        faults.add(f"{path} ends within a record. Each has {EVENT.itemsize} bytes.")


def from_text(
    blocks: Iterable[bytes], path: str, faults: Faults, parser: Parser
) -> Iterator[np.ndarray]:
    def parse(text: bytes, first_line: int) -> Iterator[np.ndarray]:
        try:
            if text.strip():
                yield parser(text)
        except ValueError as error:
            lines = text.split(b"\n")
            if len(lines) == 1:
                faults.add(f"{path}, line {first_line}: {text[:60]!r} is not {error}.")
                return
            # Halving finds a bad line soon enough that the good ones round it are not late.
            half = len(lines) // 2
            yield from parse(b"\n".join(lines[:half]), first_line)
            yield from parse(b"\n".join(lines[half:]), first_line + half)

    rest, line = b"", 1
    for block in chain(blocks, [b"\n"]):
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        text, newline, rest = (rest + block).rpartition(b"\n")
        if len(rest) > _LONGEST_LINE:  # Only enough is kept to show that the line is bad.
            rest = rest[:_LONGEST_LINE] + b"..."
        parts = list(parse(text.removeprefix(b"\xef\xbb\xbf"), line)) or [np.empty(0, _ROW)]
        yield parts[0] if len(parts) == 1 else np.concatenate(parts)
        line += text.count(b"\n") + len(newline)


def _four_numbers(text: bytes) -> np.ndarray:
    if not (text := text.removeprefix(_HEADER)).strip():
        return np.empty(0, _ROW)
    with suppress(ValueError, OverflowError):
        # As plain numbers: with named fields, NumPy 1.21 fails on a short row and cuts a long one.
        cells = np.loadtxt(io.BytesIO(text), "i8", delimiter=",", ndmin=2, comments=None)
        if cells.shape[1] == 4 and np.isin(cells[:, -1], (-1, 0, 1)).all():
            cells[:, -1] = cells[:, -1] > 0
            return cells.ravel().view(_ROW)
    raise ValueError(f"four whole numbers {_HEADER.decode()} with a polarity of 0 or 1")


def read_blocks(source: str | int) -> Generator[bytes, None, None]:
    """The bytes of a path or a descriptor as they come, and none after each `STEP_US` of quiet."""
    most = _BATCH_EVENTS * EVENT.itemsize
    source = 0 if source == "-" else source  # A socket can't be opened anew as /dev/stdin.
    with io.FileIO(source, closefd=isinstance(source, str)) as file:
        with suppress(OSError):  # It need not be a pipe.
            fcntl.fcntl(file, _SET_PIPE_SIZE, most)
        while True:
            if not select.select([file], [], [], STEP_US / 1e6)[0]:
                yield b""
            elif block := file.read(most):
                yield block
            else:
                return
