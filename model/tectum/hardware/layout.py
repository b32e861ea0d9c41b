"""Bit layouts of words, declared once for the model, the gateware and the manifest."""

from typing import Any

from tectum.errors import TectumError


class Layout:
    """Named unsigned fields, from bit 0 upwards. Packs Python integers and uint64 arrays."""

    def __init__(self, **widths: int) -> None:
        self.widths = widths
        self.offsets = {}
        self.width = 0
        for name, width in widths.items():
            self.offsets[name] = self.width
            self.width += width

    def pack(self, **values: Any) -> Any:
        """Missing fields are 0. A negative value is stored in two's complement."""
        word = 0
        for name, value in values.items():
            width = self.widths[name]
            if isinstance(value, int) and not -(1 << width - 1) <= value < 1 << width:
                raise TectumError(f"{name} is {value}, and can be at most {(1 << width) - 1}.")
            word = word | (value & (1 << width) - 1) << self.offsets[name]
        return word

    def field(self, word: Any, name: str) -> Any:
        return word >> self.offsets[name] & (1 << self.widths[name]) - 1

    def describe(self) -> dict[str, list[int]]:
        """`{field: [lowest bit, width]}`, as the manifest holds it."""
        return {name: [self.offsets[name], width] for name, width in self.widths.items()}
