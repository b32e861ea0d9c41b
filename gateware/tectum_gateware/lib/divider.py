"""Integer division, a bit a clock."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Divider(wiring.Component):
    """`dividend // divisor`, from `latency` clocks after `start` until the next `start`.

    It finds a bit of the `quotient` a clock, by long division by the `divisor`.

    The quotient must fit `quotient_bits`. Costs one subtractor.
    """

    def __init__(self, divisor_bits: int, quotient_bits: int) -> None:
        self.latency = quotient_bits + 1
        super().__init__(
            {
                "start": In(1),
                "dividend": In(divisor_bits + quotient_bits),
                "divisor": In(divisor_bits),
                "quotient": Out(quotient_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        divisor = Signal.like(self.divisor)
        remainder = Signal.like(self.divisor)
        # `quotient` starts as the dividend's low bits, which leave it as the answer's bits enter.
        steps = Signal.like(self.quotient)
        trial = Cat(self.quotient[-1], remainder)
        difference = Signal(len(trial) + 1)
        m.d.comb += difference.eq(trial - divisor)
        with m.If(self.start):
            m.d.sync += [
                Cat(self.quotient, remainder).eq(self.dividend),
                divisor.eq(self.divisor),
                steps.eq(-1),
            ]
        with m.Elif(steps[0]):
            m.d.sync += [
                remainder.eq(Mux(difference[-1], trial, difference)),
                self.quotient.eq(Cat(~difference[-1], self.quotient)),
                steps.eq(steps >> 1),
            ]
        return m
