"""A board's registers by name, as the manifest places them."""

from collections.abc import Mapping, Sequence

import numpy as np

from tectum_firmware.errors import DeviceTimeout
from tectum_firmware.links.link import Link, Read, Write


class Registers:
    def __init__(self, link: Link, places: Mapping[str, Sequence[int]]) -> None:
        self.link, self._places = link, places

    def bits(self, name: str) -> int:
        return self._places[name][1]

    def reading(self, name: str) -> Read:
        return Read(self._places[name][0])

    def writing(self, name: str, words: int | np.ndarray) -> Write:
        return Write(self._places[name][0], np.array(words, "<u4", ndmin=1))

    def write(self, **values: int) -> None:
        self.link.transact([self.writing(name, value) for name, value in values.items()])

    def read(self, *names: str) -> list[int]:
        reads = []
        for name in names:
            low = self.reading(name)
            high = Read(low.address + 4)
            reads += [high, low, high] if self.bits(name) > 32 else [low]
        words = (int(answer[0]) for answer in self.link.transact(reads))
        values = []
        for name in names:
            value = next(words)
            if self.bits(name) > 32:
                # A counter may carry between its two words. The low one tells on which side it is.
                before, value, after = value, next(words), next(words)
                value |= (before if value >> 31 else after) << 32
            values.append(value)
        return values

    def wait_for(self, name: str, doing: str, extra_s: float = 0.0) -> None:
        link, limit_s = self.link, self.link.timeout_s + extra_s
        deadline = link.now() + limit_s
        while True:
            is_late = link.now() > deadline
            if self.read(name)[0]:
                return
            if is_late:
                raise DeviceTimeout(
                    f"{link.name} did not finish {doing} in {limit_s:.2g} s. "
                    "If that happens again, load the bitstream anew."
                )
            link.sleep(link.poll_s)
