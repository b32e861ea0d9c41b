"""Registers at the edge of a clock domain or of the chip, marked for the vendors' tools."""

from typing import Any

from amaranth import Module, Signal, Value

# Left unmarked, XST makes a shift-register LUT of two flip-flops in a row.
_FLIP_FLOPS = {"SHREG_EXTRACT": "NO"}


class MarksSynchronisers:
    """A platform for Amaranth, under which every `FFSynchronizer` has Xilinx's attributes.

    That includes those within its `AsyncFIFO`. Vivado then places their flip-flops side by side.
    """

    def get_ff_sync(self, wanted: Any) -> Module:
        m, value = Module(), wanted.i
        for number in range(wanted._stages):
            stage = Signal(
                value.shape(),
                name=f"stage{number}",
                init=wanted._init,
                reset_less=wanted._reset_less,
                attrs=_FLIP_FLOPS | {"ASYNC_REG": "TRUE"},
            )
            m.d[wanted._o_domain] += stage.eq(value)
            value = stage
        m.d.comb += wanted.o.eq(value)
        return m


def pad_register(m: Module, domain: str, value: Value, name: str) -> Signal:
    """`value` a clock later, from the flip-flops in its pins' own pads."""
    attributes = _FLIP_FLOPS | {"IOB": "TRUE"}
    register = Signal(len(value), name=f"{name}_pad", reset_less=True, attrs=attributes)
    m.d[domain] += register.eq(value)
    return register
