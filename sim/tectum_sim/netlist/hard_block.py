"""What the models of an FPGA's RAMs and multipliers share."""

from collections.abc import Mapping

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out


class HardBlock(wiring.Component):
    """`INPUTS` and `OUTPUTS` lay out the cell's pins in `i` and `o`. A netlist has one clock."""

    INPUTS: data.StructLayout
    OUTPUTS: data.StructLayout
    CLOCKS: tuple[str, ...]

    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._parameters = {name: value.strip() for name, value in parameters.items()}
        super().__init__({"i": In(self.INPUTS), "o": Out(self.OUTPUTS)})


def registered(m: Module, value: Value, enable: Value, reset: Value) -> Signal:
    register = Signal(len(value), reset_less=True)
    with m.If(enable):
        m.d.sync += register.eq(Mux(reset, 0, value))
    return register
