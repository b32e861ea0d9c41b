"""The weights on chip: a ring that the DMA fills while the tiles read it."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from tectum.video.convnet.grid import GROUP_CHANNELS, LANES
from tectum.video.convnet.params import ConvnetParams
from tectum_gateware.convnet import payloads
from tectum_gateware.convnet.convolver import pack_weights
from tectum_gateware.convnet.tile import Tile
from tectum_gateware.lib.delay import delay, taps
from tectum_gateware.lib.load_port import RegionWrite
from tectum_gateware.lib.ram import read_word

# The memory and its output register, the packing, and the way to the first tile.
_READ_LATENCY = 4


class WeightBuffer(wiring.Component):
    """Gives the weights of `step` when the first tile needs them. Each lane has its own memory.

    It takes a `word` on each clock that is `valid`, and never stalls.

    The words of a job arrive lane by lane, step by step, while `busy`.
    """

    def __init__(self, params: ConvnetParams) -> None:
        self.params = params
        super().__init__(
            {
                "busy": In(1),
                "valid": In(1),
                "word": In(payloads.WORD_BITS),
                "step": In(range(params.weight_steps)),
                "weights": payloads.weights(params),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        turn = Signal(LANES, init=1)
        with m.If(~self.busy):
            m.d.sync += turn.eq(1)
        with m.Elif(self.valid):
            m.d.sync += turn.eq(turn.rotate_left(1))
        word = delay(m, self.word)

        steps = taps(m, self.step, max(Tile.weight_delays) - _READ_LATENCY)
        for lane, (operands, late) in enumerate(zip(self.weights, Tile.weight_delays, strict=True)):
            # Each lane counts for itself, so that no address has to reach all the memories.
            filled = Signal.like(self.step)
            write = RegionWrite(delay(m, self.valid & turn[lane]), filled, word)
            with m.If(~self.busy):
                m.d.sync += filled.eq(0)
            with m.Elif(write.en):
                m.d.sync += filled.eq(filled + 1)
            row = delay(
                m, read_word(m, self.params.weight_steps, write, steps[late - _READ_LATENCY])
            )
            weights = [row.word_select(channel, 8).as_signed() for channel in range(GROUP_CHANNELS)]
            packed = pack_weights(weights, self.params.packed)
            m.d.comb += payloads.assign(operands, [delay(m, operand, 2) for operand in packed])
        return m
