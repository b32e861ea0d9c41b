"""What the benches of the framed links share: the firmware's own link, on cocotb's wires."""

from collections.abc import Callable, Coroutine
from typing import Any

import numpy as np
from cocotb.task import bridge, resume

from tectum.hardware import protocol
from tectum.hardware.registers import CORE, LOADING
from tectum_firmware.links.framed import FramedLink
from tectum_firmware.links.link import Read, Write

_ADDRESSES = {register.name: register.address for register in CORE + LOADING}


class BenchWire:
    """A `Wire` on which a wait lasts as long as `receive` lets it, in simulated time."""

    name = "the bench"
    resend_s = 60.0
    window_frames = protocol.WINDOW_FRAMES

    def __init__(
        self,
        send: Callable[[bytes], Coroutine[Any, Any, None]],
        receive: Callable[[], Coroutine[Any, Any, bytes | None]],
    ) -> None:
        self._send, self._receive = resume(send), resume(receive)

    def send(self, *frames: bytes) -> None:
        for frame in frames:
            self._send(frame)

    def receive(self, timeout_s: float) -> bytes | None:
        return self._receive()

    def close(self) -> None:
        """The bench owns the wires."""


async def check_round_trip(wire: BenchWire, words: int, rounds: int) -> FramedLink:
    """Write and read the memory, and count the writes to a register, which none may repeat.

    The core must show in `clocks` how often `load_data` was written.
    """
    link, random = FramedLink(wire, protocol.describe()), np.random.default_rng(0)
    (before,) = await bridge(link.transact)([Read(_ADDRESSES["clocks"])])
    for done in range(1, rounds + 1):
        # SLIP's special bytes are among these.
        content = random.choice([0, 0xC0, 0xDB, 0xDC, 0xDD, 0x55, 0xD5], 4 * words).astype("u1")
        content = content.view("<u4")
        stored, count = await bridge(link.transact)(
            [
                Write(_ADDRESSES["load_data"], content[:3]),
                Write(4 * done, content, in_memory=True),
                Write(_ADDRESSES["load_data"], content[:2]),
                Read(4 * done, words, in_memory=True),
                Read(_ADDRESSES["clocks"]),
            ]
        )
        assert np.array_equal(stored, content)
        assert count - before == 5 * done
    return link
