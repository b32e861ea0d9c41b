"""Memory that is reused once nothing reads it any more."""

from collections.abc import Mapping
from typing import NamedTuple


class Need(NamedTuple):
    """So much room, from the step `first` up to and with the step `last`."""

    size: int
    first: int
    last: int


def allocate[T](needs: Mapping[T, Need]) -> tuple[dict[T, int], int]:
    """Each need's offset, and the room for them all. The largest take the lowest gaps first."""
    offsets: dict[T, int] = {}
    for key, need in sorted(needs.items(), key=lambda pair: -pair[1].size):
        taken = sorted(
            (start, start + needs[other].size)
            for other, start in offsets.items()
            if needs[other].first <= need.last and need.first <= needs[other].last
        )
        offset = 0
        for start, end in taken:
            if offset + need.size <= start:
                break
            offset = max(offset, end)
        offsets[key] = offset
    return offsets, max((start + needs[key].size for key, start in offsets.items()), default=0)
