"""What Tectum needs to know of a board."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tectum.boards.families import Family
from tectum.boards.pins import Pinout
from tectum.hardware.resources import Resources

_NAMES = ("LUTs", "flip-flops", "block RAMs", "multipliers", "LUTs as memory")


@dataclass(frozen=True, eq=False)
class Board:
    """`pins` is a function, so that a board that is not built loads no library."""

    name: str
    family: Family
    part: str
    capacity: Resources
    pins: Callable[[], Pinout]
    oscillator_mhz: int | None = None  # A Zynq's processor makes the clock.
    table: Mapping[str, Any] | None = None  # What its TOML file says, if it comes from one.

    def lacks(
        self, needs: Resources, memories: Mapping[str, float] | None = None, share: float = 1
    ) -> str | None:
        """What a design needs more of than the board has, if it may fill `share` of the logic.

        `memories` has the block RAMs of each of the design's memories.
        """
        shares = share, share, 1, 1, share**0.5
        over = [
            f"{needed:g} {name} of {round(has * part):g}"
            for name, needed, has, part in zip(_NAMES, needs, self.capacity, shares, strict=True)
            if needed > has * part
        ]
        if memories and needs.brams > self.capacity.brams:
            largest = max(memories, key=memories.__getitem__)
            over[-1] += f"; the {largest} takes {memories[largest]:g} block RAMs"
        return f"On {self.name} the design needs {' and '.join(over)}." if over else None
