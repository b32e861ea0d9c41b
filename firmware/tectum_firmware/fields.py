"""Words and their fields, by the layouts in the manifest."""

from collections.abc import Mapping, Sequence
from typing import Any

Layout = Mapping[str, Sequence[int]]


def pack(layout: Layout, **values: Any) -> Any:
    """Joins integers or uint64 arrays, and keeps only the low bits of each."""
    word = 0
    for name, value in values.items():
        low, bits = layout[name]
        word = word | (value & (1 << bits) - 1) << low
    return word


def field(layout: Layout, word: Any, name: str) -> Any:
    low, bits = layout[name]
    return word >> low & (1 << bits) - 1


def largest(layout: Layout, name: str) -> int:
    return (1 << layout[name][1]) - 1
