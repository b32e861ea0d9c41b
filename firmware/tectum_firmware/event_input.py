"""Events from a file or a pipe, in batches. An empty batch says that a live pipe is quiet."""

import io
import select
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tectum_firmware.errors import DeviceError
from tectum_firmware.event_driver import EVENT, TICK

STEP_US = 20_000
# Events may be this late in a pipe before a tick says that none came.
_PIPE_DELAY_US = 100_000
_BATCH_EVENTS = 1 << 16
_LONGEST_LINE = 1000
_HEADER = b"t_us,x,y,p"
_TEXT_ROW = np.dtype([(name, "i8") for name in ("t_us", "x", "y", "p")])
_REMEDY = "`tectum events convert` writes files that this program reads."


def read_events(path: str, *, binary: bool = False) -> Iterator[np.ndarray]:
    """`.npy`, lines of `t_us,x,y,p`, or with `binary` bare `EVENT` records. `-` is the pipe."""
    if path.endswith(".npy"):
        return _from_array(path)
    return _from_records(path) if binary else _from_text(path)


def is_live(path: str) -> bool:
    return not stat.S_ISREG(_file(path).stat().st_mode)


def with_ticks(batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Let stream time follow the clock while a pipe is quiet, so that answers expire."""
    last_us, last_s = None, 0.0
    for batch in batches:
        if len(batch):
            last_us, last_s = int(batch["t_us"][-1]), time.monotonic()
        quiet_us = int((time.monotonic() - last_s) * 1e6) - _PIPE_DELAY_US
        if last_us is not None and quiet_us > 0 and not len(batch):
            batch = np.array([(last_us + quiet_us, 0, 0, TICK)], EVENT)
        yield batch


def in_real_time(batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Replay a recording no faster than it was made, a step at a time."""
    due_us, start_s = None, 0.0
    for batch in batches:
        t_us = np.maximum.accumulate(batch["t_us"])
        while len(batch):
            if due_us is None:
                due_us, start_s = int(t_us[0]), time.monotonic() - t_us[0] / 1e6
            time.sleep(max(start_s + (due_us + STEP_US) / 1e6 - time.monotonic(), 0))
            count = np.searchsorted(t_us, due_us + STEP_US)
            yield batch[:count] if count else np.array([(due_us, 0, 0, TICK)], EVENT)
            batch, t_us = batch[count:], t_us[count:]
            due_us += STEP_US * bool(len(batch))


def _file(path: str) -> Path:
    return Path("/dev/stdin" if path == "-" else path)


def _from_array(path: str) -> Iterator[np.ndarray]:
    try:
        events = np.load(path, mmap_mode="r")
        if events.ndim != 1 or not set(_TEXT_ROW.fields or ()) <= set(events.dtype.names or ()):
            raise ValueError(f"it lacks the fields {_HEADER.decode()}")
    except (ValueError, EOFError) as error:
        raise DeviceError(f"Cannot read {path}: {error}. {_REMEDY}") from error
    for start in range(0, len(events), _BATCH_EVENTS):
        yield events[start : start + _BATCH_EVENTS]


def _from_records(path: str) -> Iterator[np.ndarray]:
    rest = b""
    for block in _blocks(path):
        rest += block
        events = np.frombuffer(rest, EVENT, len(rest) // EVENT.itemsize)
        rest = rest[events.nbytes :]
        yield events
    if rest:
        raise DeviceError(f"{path} ends within a record. Each has {EVENT.itemsize} bytes.")


def _from_text(path: str) -> Iterator[np.ndarray]:
    rest, line = b"", 1
    for block in _blocks(path, closing=b"\n"):
        text, newline, rest = (rest + block).rpartition(b"\n")
        if len(rest) > _LONGEST_LINE:
            text += newline + rest
        if line == 1:
            text = text.removeprefix(b"\xef\xbb\xbf").removeprefix(_HEADER)
        yield _parse(text, path, line)
        line += text.count(b"\n") + len(newline)


def _parse(text: bytes, path: str, first_line: int) -> np.ndarray:
    if not text.strip():
        return np.empty(0, _TEXT_ROW)
    try:
        rows = np.loadtxt(io.BytesIO(text), _TEXT_ROW, delimiter=",", ndmin=1, comments=None)
        if np.isin(rows["p"], (-1, 0, 1)).all():
            rows["p"] = rows["p"] > 0
            return rows
    except ValueError:
        pass
    head, _, tail = text.partition(b"\n")
    if tail:
        for number, line in enumerate(text.split(b"\n"), first_line):
            _parse(line, path, number)
    raise DeviceError(
        f"{path}, line {first_line}: {head[:60]!r} is not four whole numbers {_HEADER.decode()} "
        f"with a polarity of 0 or 1. {_REMEDY}"
    )


def _blocks(path: str, closing: bytes = b"") -> Iterator[bytes]:
    with _file(path).open("rb", buffering=0) as file:
        while True:
            if not select.select([file], [], [], STEP_US / 1e6)[0]:
                yield b""
            elif block := file.read(_BATCH_EVENTS * EVENT.itemsize):
                yield block
            else:
                yield closing
                return
