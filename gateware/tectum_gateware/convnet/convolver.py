"""A tile's multipliers."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.arithmetic import MAX_PRODUCT
from tectum.video.convnet.grid import GROUP_CHANNELS, LANES
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.payloads import PACK_SHIFT
from tectum_gateware.lib.delay import delay

# So many products add up in the low field of a DSP48E1 without reaching the high one.
_CHAIN = (2 ** (PACK_SHIFT - 1) - 1) // MAX_PRODUCT
_CHAINS = [range(LANES)[first : first + _CHAIN] for first in range(0, LANES, _CHAIN)]
# A sum moves along its chain by a lane a clock. The second chain is the shorter, and ends earlier.
_SKEW = [place for chain in _CHAINS for place in range(len(chain))]

SUM = signed((LANES * MAX_PRODUCT).bit_length() + 1)


def pack_weights(weights: Sequence[Value], packed: bool) -> Sequence[Value]:
    """One lane's weights as its multipliers take them."""
    if not packed:
        return weights
    # This is `(odd << PACK_SHIFT) + even`, written so that only eight bits need an adder.
    return [
        Cat(even, even[-1].replicate(PACK_SHIFT - 8), (odd - even[-1])[:8]).as_signed()
        for even, odd in zip(weights[::2], weights[1::2], strict=True)
    ]


class Convolver(wiring.Component):
    """The dot products of a `window` with the weights of a group of channels, one every clock.

    The lanes take the window's first seven bytes. If it is `diagonal`, each channel has a weight
    for its own byte alone, and the first lane's last multiplier, being free, takes the eighth.

    Each lane's `weights` come `weight_delays[lane]` clocks after their window, and `sums` follow
    it by `latency`. With `params.packed` it costs 28 DSP48E1, which use their input, product and
    output registers and their cascade; without, 56 multipliers of 8 by 8 bits on any FPGA.
    """

    weight_delays = tuple(skew + 1 for skew in _SKEW)
    latency = _CHAIN + 4

    def __init__(self, params: ConvnetParams) -> None:
        self.packed = params.packed
        super().__init__(
            {
                "window": In(signed(8)).array(GROUP_CHANNELS),
                "diagonal": In(1),
                "weights": payloads.weights(params).flip(),
                "sums": Out(SUM).array(GROUP_CHANNELS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        products = []
        for lane, (weights, late) in enumerate(zip(self.weights, self.weight_delays, strict=True)):
            operands = [delay(m, self.window[lane], late + 1)] * len(weights)
            if lane == 0:
                operands[-1] = delay(
                    m, Mux(self.diagonal, self.window[-1], self.window[0]), late + 1
                )
            pairs = zip(weights, operands, strict=True)
            products.append([delay(m, delay(m, weight) * operand) for weight, operand in pairs])
        body, sums = _packed_sums if self.packed else _portable_sums, []
        for column in zip(*products, strict=True):
            sums += body(m, *(column[chain.start : chain.stop] for chain in _CHAINS))
        m.d.comb += payloads.assign(self.sums, [delay(m, total) for total in sums])
        return m


def _cascade(m: Module, products: Sequence[Value], width: int) -> Value:
    total: Value = Const(0)
    for number, product in enumerate(products):
        partial = Signal(signed(width), reset_less=True)
        m.d.sync += partial.eq(product + total if number else product)
        total = partial
    return total


def _portable_sums(m: Module, longer: Sequence[Value], shorter: Sequence[Value]) -> list[Value]:
    return [_cascade(m, longer, PACK_SHIFT) + delay(m, _cascade(m, shorter, PACK_SHIFT))]


def _packed_sums(m: Module, longer: Sequence[Value], shorter: Sequence[Value]) -> list[Value]:
    """A negative low field has borrowed 1 from the high one, and that is paid back.

    The shorter chain does it in its spare clock, and the longer one as the carry into the last sum.
    """
    late, early = (_cascade(m, chain, 2 * PACK_SHIFT) for chain in (longer, shorter))
    low = delay(m, early[:PACK_SHIFT].as_signed())
    high = delay(m, (early[PACK_SHIFT:] + early[PACK_SHIFT - 1])[:PACK_SHIFT])
    odd = late[PACK_SHIFT - 1 :].as_signed() + Cat(late[PACK_SHIFT - 1], high).as_signed()
    return [late[:PACK_SHIFT].as_signed() + low, odd.shift_right(1)]
