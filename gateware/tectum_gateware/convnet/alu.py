"""Adds a channel's bias to its pooled sum, and scales the total to the mapper's range."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.arithmetic import LEVEL_BITS, MAX_LEVEL, MULTIPLIER_BITS, TOTAL_BITS
from tectum_gateware.convnet.payloads import CHANNEL
from tectum_gateware.lib.delay import delay

# The widest unsigned operand of an 18-bit multiplier.
_LOW_BITS = 17


class Alu(wiring.Component):
    """`total` and `level` of `tectum.video.convnet.arithmetic`, one a clock. Two multipliers.

    Takes a `sum` and its `channel`'s bias and scale, and answers `latency` clocks later. The
    `total` is there after one.
    """

    latency = 12

    sum: In(signed(TOTAL_BITS))
    channel: In(CHANNEL)
    total: Out(signed(TOTAL_BITS))
    level: Out(signed(LEVEL_BITS))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        total = delay(m, (self.sum + self.channel.bias)[:TOTAL_BITS].as_signed())
        m.d.comb += self.total.eq(total)

        # A DSP48E1 swallows two registers, and one must stay behind the adder.
        operand, multiplier = delay(m, total, 2), delay(m, self.channel.multiplier, 3)
        low = delay(m, operand[:_LOW_BITS] * multiplier, 2)
        # The high part is a clock behind, and so takes the low one's through the cascade.
        rest = delay(m, delay(m, operand[_LOW_BITS:].as_signed()) * delay(m, multiplier))
        high = delay(m, rest + low[_LOW_BITS:])
        product = Cat(delay(m, low[:_LOW_BITS]), high)
        product = product[: TOTAL_BITS + MULTIPLIER_BITS].as_signed()

        doubled, overflows = _shift(m, product, delay(m, self.channel.shift_less_one, 6))
        rounded = delay(m, (doubled + 1)[1:].as_signed())
        negative = delay(m, product[-1], 5)
        clipped = delay(m, overflows) | (rounded[-1] != rounded[-2])
        limit = Mux(negative, -MAX_LEVEL - 1, MAX_LEVEL)
        m.d.comb += self.level.eq(delay(m, Mux(clipped, limit, rounded)))
        return m


def _shift(m: Module, value: Value, amount: Value) -> tuple[Value, Signal]:
    """Twice the level and whether that overflowed, four clocks later: two bits of `amount` each."""
    overflows = Const(0)
    for low in (4, 2, 0):
        choices = [value.shift_right(n << low) for n in range(4)]
        even, odd = (Mux(amount[low], b, a) for a, b in (choices[:2], choices[2:]))
        shifted, amount = delay(m, Mux(amount[low + 1], odd, even)), delay(m, amount)
        kept = LEVEL_BITS + (1 << low)
        lost = shifted[kept - 1 :]
        overflows = delay(m, overflows) | (lost.any() & ~lost.all())
        value = shifted[:kept].as_signed()
    return delay(m, value), delay(m, overflows)
