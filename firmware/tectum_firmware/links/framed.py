"""The host's side of the protocol that the UDP and serial links share (see docs/firmware.md)."""

import os
import time
import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tectum_firmware.errors import DeviceError, DeviceTimeout
from tectum_firmware.fields import field, pack
from tectum_firmware.links.link import Link, Read, Write

_LEAST_TRIES = 16


class Wire(Protocol):
    """Carries frames, and may lose, repeat, delay or damage them."""

    name: str
    resend_s: float

    def send(self, frame: bytes) -> None: ...

    def receive(self, timeout_s: float) -> bytes | None:
        """The next frame, or None if none came in time."""

    def close(self) -> None: ...


class Request(NamedTuple):
    commands: bytes
    reply_words: int


def _commands(accesses: Sequence[Write | Read], protocol: Mapping[str, Any]) -> Iterator[Request]:
    most = protocol["frame_words"] - 2
    for access in accesses:
        reads = isinstance(access, Read)
        name = f"{'READ' if reads else 'WRITE'}_{'MEMORY' if access.in_memory else 'REGISTER'}"
        total = access.length if isinstance(access, Read) else len(access.words)
        content = access.words.astype("<u4").tobytes() if isinstance(access, Write) else b""
        for start in range(0, total, most):
            count = min(total - start, most)
            command = pack(
                protocol["command"],
                operation=protocol["operations"][name],
                address=access.address // 4 + start * access.in_memory,
                count=count,
            ).to_bytes(4, "little")
            yield Request(command + content[4 * start : 4 * (start + count)], count * reads)


def pack_requests(
    accesses: Sequence[Write | Read], protocol: Mapping[str, Any]
) -> Iterator[Request]:
    """As few requests as hold the accesses and their answers."""
    room = protocol["frame_words"] - 1
    commands, reply_words = b"", 0
    for more, words in _commands(accesses, protocol):
        if len(commands) + len(more) > 4 * room or reply_words + words > room:
            yield Request(commands, reply_words)
            commands, reply_words = b"", 0
        commands, reply_words = commands + more, reply_words + words
    if commands:
        yield Request(commands, reply_words)


class FramedLink(Link):
    """Keeps several writing requests under way, and goes back to the first that was not answered.

    The board keeps only its last reply, so nothing follows a request that reads until that is in.
    """

    def __init__(self, wire: Wire, protocol: Mapping[str, Any]) -> None:
        self.wire, self._protocol, self.name = wire, protocol, wire.name
        self.timeout_s = max(self.timeout_s, _LEAST_TRIES * wire.resend_s)
        self.resent_frames = 0
        self._session = 0
        self._sequence: int | None = None

    def transact(self, accesses: Sequence[Write | Read]) -> list[np.ndarray]:
        first = self._join() if self._sequence is None else self._sequence
        requests = list(pack_requests(accesses, self._protocol))
        # After a failure, nobody knows how far the board has come.
        self._sequence = None
        words = np.frombuffer(self._deliver(requests, first), "<u4")
        self._sequence = first + len(requests)
        ends = np.cumsum([access.length for access in accesses if isinstance(access, Read)])
        return np.split(words, ends)[:-1] if len(ends) else []

    def close(self) -> None:
        self.wire.close()

    def _join(self) -> int:
        """Begin a session with empty requests, and return the number that the board expects."""
        self._session, sequence = int.from_bytes(os.urandom(2), "little"), 0
        deadline = time.monotonic() + self.timeout_s
        while time.monotonic() < deadline:
            self._send(self._header(sequence), b"")
            give_up = time.monotonic() + self.wire.resend_s
            while reply := self._receive(give_up):
                if reply[0] == self._header(sequence):
                    return sequence + 1
                following = field(self._protocol["header"], reply[0], "sequence") + 1
                if following != sequence:
                    sequence = following
                    break
        raise self._silence()

    def _deliver(self, requests: list[Request], first: int) -> bytes:
        replies, answered, sent = [], 0, 0
        headers = [self._header(first + index) for index in range(len(requests))]
        answered_at, window = time.monotonic(), self._protocol["window_frames"]
        while answered < len(requests):
            while sent < len(requests) and sent < answered + window:
                if sent > answered and requests[sent - 1].reply_words:
                    break
                self._send(headers[sent], requests[sent].commands)
                sent += 1
            if reply := self._await_reply(headers[answered:sent], answered_at):
                answered, answered_at = headers.index(reply[0], answered) + 1, time.monotonic()
                if len(reply[1]) != 4 * requests[answered - 1].reply_words:
                    raise DeviceError(f"{self.name} speaks another protocol. Build it again.")
                replies.append(reply[1])
            elif time.monotonic() - answered_at > self.timeout_s:
                raise self._silence()
            else:
                self.resent_frames += sent - answered
                sent = answered
        return b"".join(replies)

    def _await_reply(self, headers: Container[int], since: float) -> tuple[int, bytes] | None:
        """Gives up once the wire is quiet, and later each time, so that repeats never pile up."""
        while (waited_s := time.monotonic() - since) <= self.timeout_s:
            reply = self._receive(time.monotonic() + self.wire.resend_s + waited_s / 4)
            if reply is None or reply[0] in headers:
                return reply
        return None

    def _header(self, sequence: int) -> int:
        return pack(self._protocol["header"], sequence=sequence, session=self._session)

    def _send(self, header: int, commands: bytes) -> None:
        frame = header.to_bytes(4, "little") + commands
        self.wire.send(frame + zlib.crc32(frame).to_bytes(4, "little"))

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
