"""Block RAM that takes a read-modify-write on every clock."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from tectum_gateware.lib.arithmetic import bits_for, sweep
from tectum_gateware.lib.delay import delay, taps, wire
from tectum_gateware.lib.tiled_ram import TiledRam


class ForwardedMemory(wiring.Component):
    """`data[k]` is the word at the `address[k]` of `latency` clocks ago, after every earlier write.

    `write` takes a word a clock, once the memory is `swept`.

    So a word can be changed and written back on the clock that it appears. Recent writes are
    forwarded from registers, and what the RAM returns during a write is never used. If `zeroed`,
    a reset starts a sweep of `depth` clocks. Costs a copy of the RAM for each of `reads`.
    """

    latency = 3

    def __init__(self, width: int, depth: int, *, reads: int = 1, zeroed: bool = True) -> None:
        self._width, self._depth, self._zeroed = width, depth, zeroed
        write = data.StructLayout({"en": 1, "address": bits_for(depth), "data": width})
        super().__init__(
            {
                "address": In(bits_for(depth)).array(reads),
                "data": Out(width).array(reads),
                "write": In(write),
                "swept": Out(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        block = TiledRam(m, self._width, self._depth)
        now = self.write
        late = Signal.like(self.write, reset_less=True)
        m.d.sync += late.eq(now)
        if self._zeroed:
            address, done = sweep(m, self._depth)
            m.d.comb += self.swept.eq(done)
            with m.If(~done):
                m.d.sync += [late.en.eq(1), late.address.eq(address), late.data.eq(0)]
        block.write(late.en, late.address, late.data)

        for address, word in zip(self.address, self.data, strict=True):
            missed, missed_word = late.en & (late.address == address), late.data
            for asked in taps(m, address, self.latency - 1):
                if asked is not address:
                    missed, missed_word = delay(m, missed), delay(m, missed_word)
                hit = wire(m, now.en & (now.address == asked))
                missed, missed_word = missed | hit, Mux(hit, now.data, missed_word)
            m.d.comb += word.eq(delay(m, Mux(missed, missed_word, block.read(address))))
        return m
