"""A tile's multipliers."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tectum.video.convnet.arithmetic import MAX_PRODUCT
from tectum.video.convnet.params import GROUP_CHANNELS, LANES, ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.payloads import PACK_SHIFT
from tectum_gateware.lib.delay import delay

# So many products add up in the low field of a DSP48E1 without reaching the high one.
_CHAIN = (2 ** (PACK_SHIFT - 1) - 1) // MAX_PRODUCT
_CHAINS = [range(LANES)[first : first + _CHAIN] for first in range(0, LANES, _CHAIN)]
# A sum moves along its chain by a lane a clock, and all chains end together.
_SKEW = [_CHAIN - len(chain) + place for chain in _CHAINS for place in range(len(chain))]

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

    Each lane's `weights` come `weight_delays[lane]` clocks after their window, and `sums` follow
    it by `latency`. With `params.packed` it costs 28 DSP48E1, whose input, product and output
    registers are all used; without, 56 multipliers of 8 by 8 bits on any FPGA.
    """

    weight_delays = tuple(skew + 1 for skew in _SKEW)
    latency = _CHAIN + 4

    def __init__(self, params: ConvnetParams) -> None:
        self.packed = params.packed
        super().__init__(
            {
                "window": In(signed(8)).array(LANES),
                "weights": payloads.weights(params).flip(),
                "sums": Out(SUM).array(GROUP_CHANNELS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        products = []
        for byte, weights, late in zip(self.window, self.weights, self.weight_delays, strict=True):
            operand = delay(m, byte, late + 1)
            products.append([delay(m, delay(m, weight) * operand) for weight in weights])
        body = _packed_sums if self.packed else _portable_sums
        chains = []
        for chain in _CHAINS:
            columns = zip(*(products[lane] for lane in chain), strict=True)
            chains.append([part for column in columns for part in body(m, column)])
        for total, (first, *rest) in zip(self.sums, zip(*chains, strict=True), strict=True):
            m.d.comb += total.eq(delay(m, sum(rest, first)))
        return m


def _cascade(m: Module, products: Sequence[Value], width: int, start: int = 0) -> Value:
    total = Const(start, signed(width))
    for product in products:
        register = Signal(signed(width), name="partial", reset_less=True)
        m.d.sync += register.eq(product + total)
        total = register
    return total


def _portable_sums(m: Module, products: Sequence[Value]) -> list[Value]:
    return [_cascade(m, products, PACK_SHIFT)]


def _packed_sums(m: Module, products: Sequence[Value]) -> list[Value]:
    """Starting from half its range, the low field stays positive, and so never borrows."""
    both = _cascade(m, products, 2 * PACK_SHIFT, start=2 ** (PACK_SHIFT - 1))
    low = Cat(both[: PACK_SHIFT - 1], ~both[PACK_SHIFT - 1])
    return [low.as_signed(), both[PACK_SHIFT:].as_signed()]
