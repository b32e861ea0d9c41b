"""The counts of two frames: one fills while the other leaves."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tectum.events.scene.params import COUNT_BITS, FrameParams
from tectum.video.convnet.grid import WORD_BYTES
from tectum_gateware.lib.arithmetic import bits_for, short_sum
from tectum_gateware.lib.delay import delay, flags
from tectum_gateware.lib.forwarded_memory import ForwardedMemory
from tectum_gateware.lib.queue import Queue

# Pixels are read while fewer words than this wait, so that those on their way fit too.
_LOW_WORDS, _QUEUE_WORDS = 16, 31


class FrameStore(wiring.Component):
    """Raises the `count` of a pixel's channel in either bank, one a clock, once it is `swept`.

    `drain` sends a bank to `o` as the accelerator's input, a pixel a clock, and clears it. The
    banks take turns, from bank 0. `drained` pulses when that one may fill again.
    Costs twice `COUNT_BITS` bits for each channel of each pixel.
    """

    def __init__(self, params: FrameParams) -> None:
        self._channels, self._depth = params.frame_shape[2], params.stored_pixels
        count = {"bank": 1, "pixel": bits_for(self._depth), "channels": self._channels}
        super().__init__(
            {
                "count": In(data.StructLayout(count)),
                "drain": In(1),
                "drained": Out(1),
                "swept": Out(1),
                "o": Out(stream.Signature(8 * WORD_BYTES)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, latency = Module(), ForwardedMemory.latency
        m.submodules.queue = queue = Queue(8 * WORD_BYTES, _QUEUE_WORDS)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        leaving = Signal(init=1)
        draining = Signal()
        place = Signal(range(self._depth))
        is_last = Signal()
        reads = draining & delay(m, queue.level < _LOW_WORDS)
        with m.If(self.drain):
            m.d.sync += [draining.eq(1), leaving.eq(~leaving), place.eq(0), is_last.eq(0)]
        with m.Elif(reads):
            m.d.sync += [place.eq(place + 1), is_last.eq(place == self._depth - 2)]
            m.d.sync += draining.eq(~is_last)

        banks = [ForwardedMemory(COUNT_BITS * self._channels, self._depth) for _ in range(2)]
        for number, bank in enumerate(banks):
            m.submodules[f"bank_{number}"] = bank
            clears = reads & (leaving == number)
            raises = Mux(self.count.bank == number, self.count.channels, 0)
            address = delay(m, Mux(clears, place, self.count.pixel))
            fields = (
                bank.data[0].word_select(channel, COUNT_BITS) for channel in range(self._channels)
            )
            raised = Cat(map(_raised, fields, delay(m, raises, 1 + latency), strict=True))
            m.d.comb += [
                bank.address[0].eq(address),
                bank.write.en.eq(flags(m, clears | raises.any(), 1 + latency)[-1]),
                bank.write.address.eq(delay(m, address, latency)),
                bank.write.data.eq(Mux(delay(m, clears, 1 + latency), 0, raised)),
            ]
        m.d.sync += self.swept.eq(banks[0].swept & banks[1].swept)
        m.d.comb += self.drained.eq(flags(m, reads & is_last, 2 + latency)[-1])

        # Each count becomes a byte, and a word's first pixel ends at its low end.
        counts = Mux(leaving, banks[1].data[0], banks[0].data[0])
        pixel = Cat(
            Cat(counts.word_select(channel, COUNT_BITS), Const(0, 8 - COUNT_BITS))
            for channel in range(self._channels)
        )
        word = Signal(8 * WORD_BYTES, reset_less=True)
        with m.If(flags(m, reads, 1 + latency)[-1]):
            m.d.sync += word.eq(Cat(word[len(pixel) :], pixel))
        fills = reads & place[: exact_log2(len(word) // len(pixel))].all()
        m.d.comb += [queue.i.valid.eq(flags(m, fills, 2 + latency)[-1]), queue.i.payload.eq(word)]
        return m


def _raised(count: Value, by: Value) -> Value:
    return short_sum(count, Cat(by & ~count.all(), Const(0, COUNT_BITS - 1)))
