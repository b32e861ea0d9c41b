"""Pipeline registers, and wires. `x_d2` in the Verilog is the second register of x's chain."""

from amaranth import Module, Signal, Value
from amaranth.hdl import ValueLike

from tectum_gateware.lib.naming import name_in_source


def taps(
    m: Module, value: ValueLike, clocks: int, name: str | None = None, *, reset: bool = False
) -> list[Signal]:
    """`value` now, a clock later, and so on."""
    chain, name = [value], name or name_in_source()
    for clock in range(1, clocks + 1):
        chain.append(Signal.like(value, name=f"{name}_d{clock}", init=None, reset_less=not reset))
        m.d.sync += chain[-1].eq(chain[-2])
    return chain


def delay(m: Module, value: ValueLike, clocks: int = 1, name: str | None = None) -> Signal:
    """`value` some clocks later, from registers that have no reset."""
    return taps(m, value, clocks, name)[-1]


def crisp_delay(m: Module, value: ValueLike, clocks: int) -> Signal:
    """`delay` that ends in a flip-flop. Its reset keeps it out of a slow shift-register LUT."""
    return taps(m, delay(m, value, clocks - 1), 1, reset=True)[-1]


def flags(m: Module, value: ValueLike, clocks: int) -> list[Signal]:
    """`taps` that a reset clears."""
    return taps(m, value, clocks, reset=True)


def wire(m: Module, value: ValueLike) -> Signal:
    """A name for `value`, so that it is built once however often it is used."""
    signal = Signal(Value.cast(value).shape(), name=name_in_source())
    m.d.comb += signal.eq(value)
    return signal
