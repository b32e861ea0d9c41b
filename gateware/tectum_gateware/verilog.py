"""The Verilog of a component: one text for the simulators and for synthesis."""

from typing import Any


def to_verilog(design: Any, name: str = "top") -> str:
    """A component's Verilog, with no path of this machine in it. Verilog text passes through.

    The ports are `clk`, `rst` and the signature's members, with `__` between levels.
    """
    if isinstance(design, str):
        return design
    # Imported here, so that a simulator found in the cache starts without Amaranth.
    from amaranth.back import verilog

    return verilog.convert(design, name=name, emit_src=False, strip_internal_attrs=True)
