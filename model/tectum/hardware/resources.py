"""What a design takes of an FPGA."""

import operator
from dataclasses import dataclass
from typing import NamedTuple


class Resources(NamedTuple):
    """`luts` includes `memory_luts`. `brams` are 36 Kb blocks on Xilinx, 18 Kb on ECP5."""

    luts: int
    ffs: int
    brams: float
    dsps: int
    memory_luts: int

    def plus(self, other: Resources) -> Resources:
        return Resources._make(map(operator.add, self, other, strict=True))


@dataclass(frozen=True)
class Cost:
    """An engine's estimate. `luts` includes `memory_luts`. `memories` has their block RAMs."""

    luts: int
    memory_luts: int
    ffs: int
    dsps: int
    memories: dict[str, float]

    @property
    def resources(self) -> Resources:
        brams = sum(self.memories.values())
        return Resources(self.luts, self.ffs, brams, self.dsps, self.memory_luts)
