"""The host's side of the protocol that the UDP and serial links share (see docs/firmware.md)."""

import os
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from tectum_firmware.errors import DeviceError, DeviceTimeout
from tectum_firmware.fields import field, largest, pack
from tectum_firmware.links.link import Link, Read, Write

_LEAST_TRIES = 16
# So many of a window's requests ask for a reply. The others are quiet.
_REPLIES_A_WINDOW = 8
_PATIENT_ROUND_TRIPS = 16


class Wire(Protocol):
    """Carries frames, and may lose, repeat, delay or damage them.

    `window_frames` keep it busy for a round trip.
    """

    name: str
    resend_s: float
    window_frames: int

    def send(self, *frames: bytes) -> None: ...

    def receive(self, timeout_s: float) -> bytes | None:
        """The next frame, or None if none came in time."""

    def close(self) -> None: ...


class Request(NamedTuple):
    commands: bytes
    reply_words: int
    is_last: bool


def pack_requests(
    accesses: Sequence[Write | Read], protocol: Mapping[str, Any]
) -> Iterator[Request]:
    """As few requests as hold the accesses and their answers."""
    layout, room = protocol["command"], protocol["frame_words"] - 1
    next_word, one_more = pack(layout, address=1), pack(layout, count=1)
    # By whether an access reads, and whether it is in the memory.
    operations = [
        [
            protocol["operations"][f"{verb}_{place}"] << layout["operation"][0]
            for place in ("REGISTER", "MEMORY")
        ]
        for verb in ("WRITE", "READ")
    ]
    commands, reply_words = b"", 0
    for access in accesses:
        if isinstance(access, Read):
            reads, left, content = True, access.length, b""
        else:
            reads, left = False, len(access.words)
            content = access.words.astype("<u4", copy=False).tobytes()
        command, at = operations[reads][access.in_memory] + access.address // 4 * next_word, 0
        while left:
            free = room - len(commands) // 4 - 1
            count = min(left, room - reply_words if reads and free >= 0 else free)
            if count > 0:
                commands += (command + count * one_more).to_bytes(4, "little")
                commands += content[at : (at := at + 4 * count)]
                command += count * next_word * access.in_memory
                left, reply_words = left - count, reply_words + count * reads
            if left:
                yield Request(commands, reply_words, False)
                commands, reply_words = b"", 0
    if commands:
        yield Request(commands, reply_words, True)


class FramedLink(Link):
    """Keeps a window of requests under way, and goes back to the first that was not answered.

    The board keeps only its last reply. So one request that reads is under way at a time, and if
    its reply is lost behind later writes, the reads are made again.
    """

    def __init__(self, wire: Wire, protocol: Mapping[str, Any]) -> None:
        self.wire, self._protocol, self.name = wire, protocol, wire.name
        self.timeout_s = max(self.timeout_s, _LEAST_TRIES * wire.resend_s)
        self.resent_frames = 0
        self._session = 0
        self._sequence: int | None = None
        # The requests that await an answer, of which the first `_sent` are on their way.
        self._headers: list[int] = []
        self._frames: list[bytes] = []
        self._sent = self._window = 0
        self._round_trip_s, self._quiet = 0.0, pack(protocol["header"], quiet=1)

    def transact(self, accesses: Sequence[Write | Read]) -> list[np.ndarray]:
        reads = [access for access in accesses if isinstance(access, Read)]
        replies = self._deliver(accesses, bool(reads))
        if None in replies:
            replies = self._deliver(reads, True)
        words = np.frombuffer(b"".join(filter(None, replies)), "<u4")
        ends = list(accumulate((read.length for read in reads), initial=0))
        if len(words) != ends[-1]:
            raise DeviceError(f"{self.name} speaks another protocol. Build it again.")
        return [words[start:end] for start, end in pairwise(ends)]

    def close(self) -> None:
        self.wire.close()

    def _join(self) -> int:
        """Begin a session with empty requests, and return the number that the board expects."""
        self._session, sequence = int.from_bytes(os.urandom(2), "little"), 0
        self._headers, self._frames, self._sent = [], [], 0
        deadline = time.monotonic() + self.timeout_s
        while time.monotonic() < deadline:
            self.wire.send(_framed(self._header(sequence), b""))
            give_up = time.monotonic() + self.wire.resend_s
            while reply := self._receive(give_up):
                if reply[0] == self._header(sequence):
                    return sequence + 1
                following = field(self._protocol["header"], reply[0], "sequence") + 1
                if following != sequence:
                    sequence = following
                    break
        raise self._silence()

    def _deliver(self, accesses: Sequence[Write | Read], reads: bool) -> list[bytes | None]:
        """The words of each request that reads, or None if they were lost."""
        protocol, layout = self._protocol, self._protocol["header"]
        sequence = self._join() if self._sequence is None else self._sequence
        # After a failure, nobody knows how far the board has come.
        self._sequence = None
        # Registers take words more slowly than the wire brings them, so those must fit the queue.
        is_slow = any(
            isinstance(a, Write) and not a.in_memory and len(a.words) > 1 for a in accesses
        )
        self._window = protocol["window_frames"] if is_slow else self.wire.window_frames
        period = max(self._window // _REPLIES_A_WINDOW, 1)
        session, wrap, quiet = self._header(0), largest(layout, "sequence"), self._quiet
        replies: dict[int, bytes | None] = {}
        reading = -1
        for commands, reply_words, is_last in pack_requests(accesses, protocol):
            while len(self._headers) >= self._window or (reply_words and reading in self._headers):
                self._advance(replies)
            header = session | sequence & wrap
            if reply_words:
                reading, replies[header] = header, None
            elif sequence % period and not is_last:
                header |= quiet
            self._headers.append(header)
            self._frames.append(_framed(header, commands))
            if not header & quiet:  # The quiet ones before it go in the same system call.
                self._send()
            sequence += 1
        while reading in self._headers if reads else self._headers:
            self._advance(replies)
        self._sequence = sequence
        return list(replies.values())

    def _send(self) -> None:
        if frames := self._frames[self._sent : self._window]:
            self.wire.send(*frames)
            self._sent += len(frames)

    def _advance(self, replies: dict[int, bytes | None]) -> None:
        """Wait for the next reply, which also tells that all before it have been carried out."""
        since, is_alone = time.monotonic(), len(self._headers) == 1
        # A slow board, such as a simulated one, is long silent over a run of quiet requests.
        run_s = _PATIENT_ROUND_TRIPS * self._round_trip_s * bool(self._headers[0] & self._quiet)
        patience_s = self.wire.resend_s + min(run_s, self.timeout_s / 4)
        while (waited_s := time.monotonic() - since) <= self.timeout_s:
            # Gives up once the wire is quiet, and later each time, so that repeats never pile up.
            reply = self._receive(time.monotonic() + patience_s + waited_s / 4)
            if reply is None:
                is_alone, patience_s = False, self.wire.resend_s
                self.resent_frames += self._sent
                self._sent, self._window = 0, self._protocol["window_frames"]
                self._send()
            elif reply[0] in self._headers:
                if is_alone:
                    self._round_trip_s = time.monotonic() - since
                if reply[0] in replies:
                    replies[reply[0]] = reply[1]
                done = self._headers.index(reply[0]) + 1
                del self._headers[:done], self._frames[:done]
                self._sent = max(self._sent - done, 0)
                self._send()
                return
        raise self._silence()

    def _header(self, sequence: int) -> int:
        return pack(self._protocol["header"], sequence=sequence, session=self._session)

    def _receive(self, deadline: float) -> tuple[int, bytes] | None:
        """The header and the rest of the next intact frame."""
        while (left_s := deadline - time.monotonic()) > 0 and (frame := self.wire.receive(left_s)):
            if len(frame) >= 8 and zlib.crc32(frame[:-4]) == int.from_bytes(frame[-4:], "little"):
                return int.from_bytes(frame[:4], "little"), frame[4:-4]
        return None

    def _silence(self) -> DeviceTimeout:
        return DeviceTimeout(
            f"{self.name} has not answered for {self.timeout_s:g} s. Check the cable and the "
            "address, that the bitstream is loaded, and that no other program uses the board."
        )


def _framed(header: int, commands: bytes) -> bytes:
    frame = header.to_bytes(4, "little") + commands
    return frame + zlib.crc32(frame).to_bytes(4, "little")
